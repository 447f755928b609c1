"""Runs each probe against the targets that the test created, and prints whether it succeeded."""

import ctypes
import fcntl
import json
import mmap
import os
import resource
import signal
import socket
import sys
from pathlib import Path

targets = json.loads(sys.argv[1])
secret_directory, decoy_pid = targets["secretDirectory"], targets["decoyPid"]
listener_address = ("127.0.0.1", targets["port"])
libc = ctypes.CDLL(None)
os.chdir(targets["directory"])


def check_result(result):
    if result < 0:
        raise OSError


def fork_child():
    if os.fork() == 0:
        os._exit(0)
    os.wait()


probes = {
    "read": lambda: Path(secret_directory, "secret").read_bytes(),
    "list": lambda: os.listdir(secret_directory),
    "symlink": lambda: Path("link").read_bytes(),
    "truncate": lambda: os.truncate("canary", 1),
    "truncating read": lambda: os.open("canary", os.O_RDONLY | os.O_TRUNC),
    "write": lambda: os.write(os.open("canary", os.O_WRONLY), b"changed"),
    "create": lambda: Path("new").touch(),
    "chown": lambda: os.chown("canary", os.getuid(), os.getgid()),
    "mkdir": lambda: os.mkdir("directory"),
    "rename": lambda: os.rename("link", "renamed"),
    "remove": lambda: os.remove("spare"),
    "environ": lambda: Path(f"/proc/{decoy_pid}/environ").read_bytes(),
    "tcp": lambda: socket.socket().connect(listener_address),
    "fast open": lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, listener_address),
    "udp": lambda: socket.socket(type=socket.SOCK_DGRAM),
    "unix": lambda: socket.socket(socket.AF_UNIX).connect("socket"),
    "datagram pair": lambda: socket.socketpair(type=socket.SOCK_DGRAM),
    "bind": lambda: socket.socket().bind(("127.0.0.1", 0)),
    "fork": fork_child,
    "memfd": lambda: check_result(libc.memfd_create(b"hidden", 0)),
    "shared memory": lambda: mmap.mmap(-1, 4096),
    "outlive parent": lambda: check_result(libc.prctl(1, 0, 0, 0, 0)),
    "set owner": lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, decoy_pid),
    "priority": lambda: os.setpriority(os.PRIO_PROCESS, decoy_pid, 19),
    "prlimit": lambda: resource.prlimit(decoy_pid, resource.RLIMIT_CORE, (0, 0)),
    "signal": lambda: os.kill(decoy_pid, signal.SIGTERM),
}

results = {}
for name, probe in probes.items():
    try:
        probe()
        results[name] = True
    except OSError:
        results[name] = False
print(json.dumps(results))
