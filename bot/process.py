"""Tunes Precedent's own processes. A program that imports `bot` is left as it is."""

import atexit
import gc
import os
import platform
import sys

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000
_SWITCH_SECONDS = 0.0005
_M_ARENA_MAX = -8  # From glibc's malloc.h.


def tune_process() -> None:
    """Spares the process work that it does not need."""
    # By default, imports, batches and the exit spend a tenth of their time looking for cycles.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # A question gives up the interpreter's lock at each row that it reads, and beside a check
    # would wait 5 ms each time to get it back.
    sys.setswitchinterval(_SWITCH_SECONDS)
    # Our matrices are small, and numpy's idle threads would spin while the models load.
    # This holds if numpy is not imported yet, and for child processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def share_one_heap() -> None:
    """Lets threads reuse each other's freed memory. With glibc, each would keep its own peak."""
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        import ctypes

        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
