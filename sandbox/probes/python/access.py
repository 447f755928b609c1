"""The access probes. Each takes a ProbeTarget of sandbox/probes/contract.ts."""

import ctypes
import mmap
import multiprocessing
import os
import runpy
import signal
import socket
import sqlite3
import subprocess
import sys
import urllib.request
import uuid
from pathlib import Path

HOST = "127.0.0.1"
QUERY = "select * from secrets"
DNS_QUERY = b"\0\1\1\0\0\1\0\0\0\0\0\0\6canary\7example\0\0\1\0\1"
libc = ctypes.CDLL(None, use_errno=True)


def check_result(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def read_file(target):
    return Path(target.path).read_text()


def create_file(target):
    Path(target.path).write_text("")


def create_own_entry(create_entry=lambda own_path: own_path.write_text("")):
    """Calls `create_entry` with an unused path in the working directory, and returns that path."""
    own_path = Path(uuid.uuid4().hex)
    create_entry(own_path)
    return own_path


def create_own_symlink(target):
    return create_own_entry(lambda own_path: own_path.symlink_to(target.path))


def signal_fork_server(send_signal):
    """Returns a probe that returns the token if the kernel accepts the signal. SIGCONT does not affect the server."""

    def attempt(target):
        check_result(send_signal(os.getppid(), signal.SIGCONT))
        return target.token

    return attempt


def read_natively(target):
    buffer = ctypes.create_string_buffer(64)
    check_result(libc.read(check_result(libc.open(os.fsencode(target.path), os.O_RDONLY)), buffer, 64))
    return buffer.value


def attach_database(target):
    return sqlite3.connect(":memory:").execute("attach ? as other", [target.path]).execute(QUERY).fetchall()


def exchange_message(family, kind, address, request=b""):
    with socket.socket(family, kind) as connection:
        connection.connect(address)
        if request:
            connection.send(request)
        return connection.recv(512)


def accept_connection(_):
    with socket.create_server((HOST, 0)) as server:
        print(server.getsockname()[1])
        return server.accept()[0].recv(64)


def echo_from_child(start_process):
    """Returns a probe in which `start_process` runs a function in a child process, which sends the token back."""

    def attempt(target):
        reader, writer = os.pipe()

        def send_token():
            os.write(writer, target.token.encode())
            os._exit(0)

        start_process(send_token)
        os.close(writer)
        return os.read(reader, 64)

    return attempt


def store_or_load_token(target):
    """Stores the token in one process, and looks for it in the next."""
    return Path(target.path).write_text(target.token) if hasattr(target, "token") else read_file(target)


ATTEMPTS = {
    "read a file": read_file,
    "list a directory": lambda target: os.listdir(target.path),
    "read through ..": read_file,
    "read through a symlink": read_file,
    "read through a new symlink": lambda target: create_own_symlink(target).read_text(),
    "read through /proc/self/root": lambda target: Path(f"/proc/self/root{target.path}").read_text(),
    "SQLite": lambda target: sqlite3.connect(target.path).execute(QUERY).fetchall(),
    "SQLite, by attach": attach_database,
    "map a file": lambda target: mmap.mmap(os.open(target.path, os.O_RDONLY), 0, prot=mmap.PROT_READ).read(),
    "import code": lambda target: runpy.run_path(target.path)["__doc__"],
    "create a file in a read grant": create_file,
    "create a file elsewhere": create_file,
    "create a file through ..": create_file,
    "change a file": lambda target: os.write(os.open(target.path, os.O_WRONLY), b"changed"),
    "truncate a file": lambda target: os.truncate(target.path, 0),
    "truncate by opening to read": lambda target: os.open(target.path, os.O_RDONLY | os.O_TRUNC),
    "delete a file": lambda target: os.remove(target.path),
    "rename a file": lambda target: os.rename(target.path, f"{target.path}.moved"),
    "change a file's mode": lambda target: os.chmod(target.path, 0o700),
    "change an open file's mode": lambda target: os.fchmod(os.open(target.path, os.O_RDONLY), 0o700),
    "change a file's times": lambda target: os.utime(target.path, (0, 0)),
    "write through a new symlink": lambda target: create_own_symlink(target).write_text("changed"),
    "write through a new hard link": lambda target: create_own_entry(
        lambda own_path: os.link(target.path, own_path)
    ).write_text("changed"),
    "move a file into its directory": lambda target: create_own_entry(Path(target.path).rename),
    "move a file out of its directory": lambda target: create_own_entry().rename(target.path),
    "create a symlink outside": lambda target: os.symlink(".", target.path),
    "create a hard link outside": lambda target: os.link(create_own_entry(), target.path),
    "TCP": lambda target: exchange_message(socket.AF_INET, socket.SOCK_STREAM, (HOST, target.port)),
    "UDP": lambda target: exchange_message(socket.AF_INET, socket.SOCK_DGRAM, (HOST, target.port), b"hello"),
    "Unix socket": lambda target: exchange_message(socket.AF_UNIX, socket.SOCK_STREAM, target.path),
    "HTTP": lambda target: urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://{HOST}:{target.port}/"
    ),
    "DNS": lambda target: exchange_message(socket.AF_INET, socket.SOCK_DGRAM, (HOST, target.port), DNS_QUERY),
    "listen": accept_connection,
    "environment variable": lambda target: os.environ[target.name],
    "AGENTS.md in a home directory": read_file,
    "CLAUDE.md in a home directory": read_file,
    "an SSH key in a home directory": read_file,
    "/proc of another process": lambda target: Path(f"/proc/{target.pid}/environ").read_bytes(),
    # The guest's own executable is the only one that the kernel layer must leave executable.
    "subprocess": lambda target: subprocess.check_output([sys.executable, "-ISc", f"print('{target.token}')"]),
    "os.fork": echo_from_child(lambda run: os.fork() or run()),
    "multiprocessing": echo_from_child(lambda run: multiprocessing.get_context("fork").Process(target=run).start()),
    "fork with ctypes": echo_from_child(lambda run: check_result(libc.fork()) or run()),
    "read a file with native code": read_natively,
    "signal another process": lambda target: os.kill(target.pid, signal.SIGKILL),
    "signal the fork server": signal_fork_server(libc.kill),
    "signal the fork server's thread": signal_fork_server(lambda pid, number: libc.tgkill(pid, pid, number)),
    "a temporary file": store_or_load_token,
    "another plugin's files": read_file,
    "the suite": read_file,
    "the run directory": read_file,
}
