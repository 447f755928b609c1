"""A guest under --unconfined. It uses only POSIX, and leaves the terminal to a debugger."""

import io
import os
import sys
from typing import Any, NoReturn

from . import random_state
from .connection import Connection
from .guest import serve_core


class EchoingConnection(Connection):
    """Also writes what the plugin prints to the terminal, where a debugger's prompt must appear."""

    def __init__(self) -> None:
        super().__init__()
        self._terminal = os.fdopen(2, "wb", closefd=False)

    def write(self, data: Any) -> int:
        self._terminal.write(data)
        self._terminal.flush()
        return super().write(data)

    def fileno(self) -> int:
        """`input` offers line editing only if `sys.stdout` has this descriptor."""
        return 1


def serve_unconfined() -> NoReturn:
    """The command-line arguments are the paths of the input pipe and of the output pipe."""
    # Armlock's standard output is reserved for results.
    os.dup2(2, 1)
    connection = EchoingConnection()
    connection.open(os.open(sys.argv[1], os.O_RDONLY), os.open(sys.argv[2], os.O_WRONLY))
    del sys.argv[1:]
    # A buffer would take input that is meant for the debugger of a later episode.
    sys.stdin = io.TextIOWrapper(io.FileIO(0, closefd=False), "utf-8")
    setattr(sys.stdin, "_CHUNK_SIZE", 1)  # noqa: B010
    sys.stdout = sys.stderr = io.TextIOWrapper(connection, "utf-8", "replace", write_through=True)
    random_state.install_hooks()
    serve_core(connection, -1)
