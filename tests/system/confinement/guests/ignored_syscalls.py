"""Makes the system calls that the filter ignores, and holds its locks until standard input closes."""

import fcntl
import mmap
import os
import sys

descriptor = os.open("fchmod", os.O_RDONLY)
os.chmod("chmod", 0o777)
os.fchmod(descriptor, 0o777)
os.chmod("fchmodat", 0o777, dir_fd=os.open(".", os.O_RDONLY))
os.utime("utime", (0, 0))
fcntl.flock(os.open("flock", os.O_RDONLY), fcntl.LOCK_SH)
fcntl.lockf(os.open("lockf", os.O_RDONLY), fcntl.LOCK_SH)
os.sched_setaffinity(int(sys.argv[1]), {min(os.sched_getaffinity(0))})
os.listxattr("chmod")
os.listxattr("chmod", follow_symlinks=False)
os.listxattr(descriptor)
os.fsync(descriptor)
os.fdatasync(descriptor)
mmap.mmap(descriptor, 0, prot=mmap.PROT_READ).flush()
print("every call succeeded")
sys.stdin.read()
