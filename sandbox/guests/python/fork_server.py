"""Imports installed libraries once, and forks one child at a time. sandbox/supervisor/fork_server.ts is the other end.

The server never reads a plugin's files, a frame or a child's exit status. Every child therefore starts from the same
memory, and learns nothing from an earlier one.
"""

import contextlib
import ctypes
import fcntl
import gc
import importlib
import io
import json
import os
import signal
import stat
import sys
from array import array
from typing import Any, NoReturn

from . import random_state
from .connection import Connection
from .guest import serve_core

REAP_COMMAND = ord("R")
FORK_OBSERVED_COMMAND = ord("O")
PR_SET_PDEATHSIG = 1
PR_SET_SECCOMP = 22
SECCOMP_MODE_FILTER = 2
SECCOMP_SET_MODE_FILTER = 1
SECCOMP_FILTER_FLAG_NEW_LISTENER = 8
# The limit on open files.
MAX_DESCRIPTORS = 256

_libc = ctypes.CDLL(None, use_errno=True)
_libc.prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_ulong, ctypes.c_ulong, ctypes.c_ulong]
_libc.syscall.argtypes = [ctypes.c_long, ctypes.c_ulong, ctypes.c_ulong, ctypes.c_ulong]


def serve_forks() -> None:
    """Executes the supervisor's requests, and answers each with a line on standard error that repeats it."""
    # A library may keep a reference to these streams when it is imported, as a logging handler does.
    connection = Connection()
    sys.stdout = sys.stderr = io.TextIOWrapper(connection, "utf-8", "replace", write_through=True)
    request = bytearray(sys.stdin.buffer.readline())
    configuration = json.loads(sys.stdin.buffer.readline())
    configuration.update(workingDirectory=os.getcwd(), serverPid=os.getpid())
    _preload_libraries(configuration["modules"], configuration["environment"])
    file_offsets = _list_library_descriptors()
    # A collection in a child would otherwise write to every object, and so copy every page.
    gc.freeze()
    os.write(2, request)

    # This loop keeps nothing that it allocates, so every child starts with the same heap. The addresses of a plugin's
    # objects, and so the order of a set of them, then do not depend on how many episodes came before.
    buffers = [request]
    while os.readv(0, buffers):
        if request[0] == REAP_COMMAND:
            _libc.waitpid(-1, None, 0)
            # The child shared the flags of this descriptor.
            fcntl.fcntl(2, fcntl.F_SETFL, 0)
            os.write(2, request)
        elif os.fork() == 0:
            _run_child(request, configuration, connection, file_offsets)


def _preload_libraries(module_names: list[str], environment: dict[str, str]) -> None:
    original_values = {name: os.environ.get(name) for name in environment}
    os.environ.update(environment)
    random_state.install_hooks()
    for name in module_names:
        # A plugin that imports this module gets the same error, with its own file and line.
        with contextlib.suppress(BaseException):
            importlib.import_module(name)
    for name, value in original_values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _list_library_descriptors() -> dict[int, int | None]:
    """Maps each descriptor that a library has left open to its offset, or to None if it is not a read-only file."""
    offsets: dict[int, int | None] = {}
    for descriptor in range(3, MAX_DESCRIPTORS):
        with contextlib.suppress(OSError):
            mode = os.fstat(descriptor).st_mode
            is_read_only = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
            is_reusable = is_read_only and (stat.S_ISREG(mode) or stat.S_ISCHR(mode))
            offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR) if is_reusable else None
    return offsets


def _run_child(
    request: bytearray, configuration: dict[str, Any], connection: Connection, file_offsets: dict[int, int | None]
) -> NoReturn:
    seccomp, pipe_directory = configuration["seccomp"], configuration["pipeDirectory"]
    try:
        listener = -1
        try:
            _call_prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
            if os.getppid() != configuration["serverPid"]:
                os._exit(1)
            os.chdir(configuration["workingDirectory"])
            # Python ignores this signal. The supervisor reports it as a violation of the disk limit.
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            _reset_descriptors(file_offsets)
            connection.open(
                os.open(f"{pipe_directory}/input", os.O_RDONLY), os.open(f"{pipe_directory}/output", os.O_WRONLY)
            )
            if request[0] == FORK_OBSERVED_COMMAND:
                listener = _install_observed_filter(seccomp["observed"])
            if seccomp and listener < 0:
                _install_seccomp_filter(seccomp["plain"]["filter"], seccomp["plain"]["pidSlots"])
        finally:
            os.write(2, b"%s%10d%10d\n" % (request[:-1], os.getpid(), listener))
        serve_core(connection, listener)
    except BaseException as error:
        os.write(2, f"{type(error).__name__}: {error}\n".encode(errors="replace"))
    finally:
        os._exit(1)


def _reset_descriptors(file_offsets: dict[int, int | None]) -> None:
    """Detaches the child from the server's commands, and from whatever an earlier child could have changed."""
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    # What native code prints goes to standard error.
    os.dup2(2, 1)
    for descriptor, offset in file_offsets.items():
        if offset is None:
            os.dup2(null, descriptor)
        else:
            os.lseek(descriptor, offset, os.SEEK_SET)
            fcntl.fcntl(descriptor, fcntl.F_SETFL, 0)
    os.close(null)


def _install_seccomp_filter(filter_words: list[int], pid_slots: list[int]) -> None:
    """Irrevocably gives up the server's rights to start and to signal other processes."""
    program, _instructions = _create_filter_program(filter_words, pid_slots)
    _call_prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program.buffer_info()[0])


def _install_observed_filter(seccomp: dict[str, Any]) -> int:
    """Like `_install_seccomp_filter`, and returns the filter's listener. It returns -1 if it could install no filter."""
    program, _instructions = _create_filter_program(seccomp["filter"], seccomp["pidSlots"])
    arguments = SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, program.buffer_info()[0]
    return int(_libc.syscall(seccomp["syscallNumber"], *arguments))


def _create_filter_program(filter_words: list[int], pid_slots: list[int]) -> tuple[array[int], array[int]]:
    """Returns a struct sock_fprog, and the instructions that it points to, which the caller must keep alive."""
    instructions = array("I", filter_words)
    for index in pid_slots:
        instructions[index] = os.getpid()
    return array("Q", [len(instructions) // 2, instructions.buffer_info()[0]]), instructions


def _call_prctl(option: int, first: int, second: int = 0) -> None:
    if _libc.prctl(option, first, second, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), f"prctl option {option} failed")
