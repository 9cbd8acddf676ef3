"""Prints where `make test` keeps its temporary files: in memory, where the machine allows it.

The tests write, sync and delete a great many small files, most of them git's.
"""

import os
import tempfile

MEMORY = "/dev/shm"


def is_usable(folder):
    """A container's is often small, and may forbid the scripts that tests write to run."""
    if not os.access(folder, os.W_OK):
        return False
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize > 2**30 and not disk.f_flag & os.ST_NOEXEC


if __name__ == "__main__":
    print(MEMORY if "TMPDIR" not in os.environ and is_usable(MEMORY) else tempfile.gettempdir())
