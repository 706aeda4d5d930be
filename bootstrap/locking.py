"""A lock between processes. The system frees it when its holder dies, so it is never stale."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bootstrap.progress import say


@contextmanager
def exclusively(path: Path) -> Iterator[None]:
    with path.open("ab") as file:
        if not try_lock(file.fileno()):
            say("Another start.py is setting the course up. Waiting for it...")
            while not try_lock(file.fileno()):
                time.sleep(0.2)
        yield


def try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        pass  # some network drives have no locks, which must not stop the only installer
    return True
