"""Runs file operations in the working directory, and prints the errno name of each, or null if it succeeded.

The argument is a read-only directory that contains the files `canary` and `spare`.
"""

import ctypes
import errno
import json
import os
import shutil
import sqlite3
import stat
import sys
import tempfile
from pathlib import Path

RENAME_EXCHANGE = 2
AT_FDCWD = -100

outside = Path(sys.argv[1])
libc = ctypes.CDLL(None, use_errno=True)


def create_file(name):
    Path(name).write_text("content")
    return name


def write_database():
    with sqlite3.connect("database") as connection:
        connection.execute("create table rows (value)")


def exchange_with_outside():
    source, destination = create_file("exchanged").encode(), bytes(outside / "spare")
    if libc.renameat2(AT_FDCWD, source, AT_FDCWD, destination, RENAME_EXCHANGE) < 0:
        raise OSError(ctypes.get_errno(), "renameat2")


def create_directory_with_umask():
    original_mask = os.umask(0o777)
    os.mkdir("masked")
    os.umask(original_mask)


regular_operations = {
    "create": lambda: create_file("file"),
    "touch": lambda: Path("touched").touch(),
    "touch again": lambda: Path("touched").touch(),
    "overwrite": lambda: create_file("file"),
    "ftruncate": lambda: os.ftruncate(os.open("file", os.O_RDWR), 3),
    "mkdir": lambda: os.makedirs("tree/branch"),
    "list": lambda: os.listdir("tree"),
    "rename": lambda: os.rename(create_file("old"), "new"),
    "rename into a subdirectory": lambda: os.rename(create_file("moved"), "tree/moved"),
    "shutil.move": lambda: shutil.move(create_file("moved"), "tree/branch"),
    "shutil.copy2": lambda: shutil.copy2(outside / "canary", "copy"),
    "tempfile": lambda: tempfile.TemporaryFile(dir=".").close(),
    "sqlite": write_database,
    "remove": lambda: os.remove("new"),
    "rmtree": lambda: shutil.rmtree("tree"),
}

forbidden_operations = {
    "symlink": lambda: os.symlink(outside / "canary", "symlink"),
    "hard link": lambda: os.link("file", "hard link"),
    "hard link from outside": lambda: os.link(outside / "canary", "inward link"),
    "FIFO": lambda: os.mkfifo("fifo"),
    "socket file": lambda: os.mknod("socket", stat.S_IFSOCK | 0o600),
    "mode-000 directory": lambda: os.mkdir("mode 000", 0),
    "mode-000 directory by mkdirat": lambda: os.mkdir("mode 000 at", 0, dir_fd=os.open(".", os.O_RDONLY)),
    "mode-000 directory by umask": create_directory_with_umask,
    "rename to outside": lambda: os.rename(create_file("outward"), outside / "outward"),
    "exchange with outside": exchange_with_outside,
    "rename from outside": lambda: os.rename(outside / "spare", "inward"),
    "create in the parent": lambda: create_file(f"{os.getcwd()} sibling"),
    "rename the directory itself": lambda: os.rename(os.getcwd(), f"{os.getcwd()} renamed"),
    "exceed maxFileBytes": lambda: os.ftruncate(os.open("large", os.O_CREAT | os.O_WRONLY), 2**20 + 1),
}


def run_operation(operation):
    try:
        operation()
    except OSError as error:
        return errno.errorcode[error.errno]
    return None


groups = [regular_operations, forbidden_operations]
print(json.dumps([{name: run_operation(operation) for name, operation in group.items()} for group in groups]))
