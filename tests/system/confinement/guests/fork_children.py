"""Prints which calls succeed in a fork server, and which in a child that has installed the filter in the argument."""

import ctypes
import json
import os
import signal
import sys
import threading

from guests.python.fork_server import PR_SET_PDEATHSIG, _call_prctl, _install_seccomp_filter

server_pid = os.getpid()


def fork_child():
    if os.fork() == 0:
        os._exit(0)
    os.wait()


def signal_server_thread():
    if ctypes.CDLL(None).tgkill(server_pid, server_pid, 0) < 0:
        raise OSError


operations = {
    "start a thread": lambda: threading.Thread().start(),
    "kill itself": lambda: os.kill(os.getpid(), 0),
    "tgkill itself": lambda: signal.pthread_kill(threading.get_ident(), signal.SIGWINCH),
    "fork": fork_child,
    "kill the server": lambda: os.kill(server_pid, 0),
    "tgkill the server": signal_server_thread,
    "set the parent-death signal": lambda: _call_prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
    "execute a program": lambda: os.execv(sys.executable, [sys.executable, "-V"]),
}


def print_successful_operations():
    names = []
    for name, operation in operations.items():
        try:
            operation()
            names.append(name)
        except OSError:
            pass
    print(json.dumps(names))


print_successful_operations()
if os.fork() == 0:
    child_filter = json.loads(sys.argv[1])
    _install_seccomp_filter(child_filter["filter"], child_filter["pidSlots"])
    print_successful_operations()
    os._exit(0)
os.wait()
