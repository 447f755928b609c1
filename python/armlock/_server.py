"""The client of one `armlock serve` process. docs/protocol.md describes the frames."""

import contextlib
import json
import os
import struct
import subprocess
import weakref
from typing import Any

from armlock_launcher import build_command, build_environment

from ._errors import ArmlockError
from ._guest.values import to_json

HEADER = struct.Struct("<II")


class EnvironmentServer:
    """The process ends when this object is closed or collected, or when this interpreter exits or is killed."""

    def __init__(self, arguments: list[str]) -> None:
        # In a session of its own, the server survives the Ctrl-C that interrupts a notebook's cell.
        self.process = subprocess.Popen(
            build_command("serve", *arguments),
            env=build_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        self._is_reply_pending = True
        self._owner_id = os.getpid()
        self.close = weakref.finalize(self, _stop_process, self.process, self._owner_id)

    def send_request(self, actions: bytes, resets: list[dict[str, Any]] | None = None) -> None:
        if not self.close.alive:
            raise ArmlockError("The environment is closed", 2)
        if os.getpid() != self._owner_id:
            raise ArmlockError("Cannot use an environment in a forked process: call armlock.make in that process", 2)
        message = json.dumps({"reset": to_json(resets)}).encode() if resets else b""
        if self._is_reply_pending:
            # An exception, such as KeyboardInterrupt, prevented the previous call from reading its reply.
            self._read_frame()
        self._is_reply_pending = True
        # If the server has exited, `receive_reply` reports it.
        with contextlib.suppress(BrokenPipeError):
            self._input.write(HEADER.pack(len(actions), len(message)) + actions + message)
            self._input.flush()

    def receive_reply(self) -> tuple[bytes, dict[str, Any]]:
        """Returns the rows of all slots, and the message, which is empty if no episode has started or ended."""
        payload, text = self._read_frame()
        message = json.loads(text) if text else {}
        if "error" in message:
            raise ArmlockError(message["error"]["message"], message["error"]["status"])
        return payload, message

    def _read_frame(self) -> tuple[bytes, bytes]:
        payload_size, message_size = HEADER.unpack(self._read_bytes(HEADER.size))
        frame = self._read_bytes(payload_size), self._read_bytes(message_size) if message_size else b""
        self._is_reply_pending = False
        return frame

    def _read_bytes(self, byte_count: int) -> bytes:
        data: bytes = self._output.read(byte_count)
        if len(data) < byte_count:
            raise ArmlockError(f"The environment's process exited with status {self.process.wait()}")
        return data


def _stop_process(process: subprocess.Popen[bytes], owner_id: int) -> None:
    # A forked process inherits this finalizer, and must not stop its parent's server.
    if os.getpid() == owner_id:
        with contextlib.suppress(BrokenPipeError), process:
            process.kill()
