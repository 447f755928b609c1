"""A child's connection to the core."""

import io
import os
from typing import Any

from .frame import encode_frame, read_frame

# Keeps each log frame far below the frame size limit [characters].
MAX_LOG_CHUNK_LENGTH = 1 << 16
# The episode id of what happens outside any episode.
NO_EPISODE = -1


class Connection(io.RawIOBase):
    """Exchanges frames with the core. As a stream, it takes what the plugin prints, and sends that line by line."""

    def __init__(self) -> None:
        self.episode_id = NO_EPISODE
        self.is_open = False
        # Printed text that does not end with a line break yet.
        self.pending_log = b""

    def open(self, input_descriptor: int, output_descriptor: int) -> None:
        """Only a child calls this. What is printed earlier goes to standard error."""
        self.input = os.fdopen(input_descriptor, "rb")
        self.output = os.fdopen(output_descriptor, "wb")
        self.is_open = True

    def send(self, message: dict[str, Any], payload: bytes = b"") -> None:
        self.flush()
        self.output.write(encode_frame(message, payload))
        self.output.flush()

    def send_for_episode(self, message_type: str, **fields: Any) -> None:
        self.send({"type": message_type, "id": self.episode_id, **fields})

    def receive(self) -> tuple[Any, bytes]:
        """Exits the process at the end of the input."""
        return read_frame(self.input) or os._exit(0)

    def ask_core(self, topic: str, request: Any = None) -> tuple[Any, bytes]:
        """Sends a request, and waits for the answer's value and payload."""
        self.send_for_episode("ask", topic=topic, request=request)
        message, payload = self.receive()
        return message.get("value"), payload

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if not self.is_open:
            return os.write(2, data)
        self.pending_log += data
        if self.pending_log.endswith(b"\n") or len(self.pending_log) > MAX_LOG_CHUNK_LENGTH:
            self.flush()
        return len(data)

    def flush(self) -> None:
        text, self.pending_log = self.pending_log.decode(errors="replace"), b""
        for offset in range(0, len(text), MAX_LOG_CHUNK_LENGTH):
            self.send_for_episode("log", text=text[offset : offset + MAX_LOG_CHUNK_LENGTH])

    def close(self) -> None:
        """A plugin that closes `sys.stdout` must not close the connection."""
