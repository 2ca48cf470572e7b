"""Decides how many threads a pass gets: as many as are worth starting, and are safe to use."""

import multiprocessing
import os
import threading
from functools import cache
from importlib import import_module
from typing import Any

import numba

# One caller at a time has Numba's threads, as its `workqueue` layer would abort otherwise. A second
# caller works on its own thread meanwhile, and gets the same result.
pool = threading.Lock()

# A forked process, such as a DataLoader worker, inherits a thread pool without its threads. So it
# takes the lock for good, whether it imported this module before the fork or after.
if multiprocessing.parent_process() and multiprocessing.get_start_method(allow_none=True) == "fork":
    pool.acquire()
if hasattr(os, "register_at_fork"):  # Windows cannot fork.
    os.register_at_fork(after_in_child=lambda: pool.acquire(blocking=False))

SHARE = 16_384  # A thread takes about as long to start as to do this many values.


def count(size: int) -> int:
    """How many shares to cut `size` values into. Call this while holding `pool`."""
    most, share = _start()
    return max(1, min(most, size // share))


@cache
def _start() -> tuple[int, int]:
    """Start Numba's threads. Returns how many may work, and the smallest share worth having."""
    config: Any = numba.config
    if config.THREADING_LAYER in ("default", "tbb") and _has_tbb():
        numba.get_num_threads()  # TBB only lets the thread that started it fork.
    else:
        # Numba's OpenMP layer resets the thread count of the thread that starts it, and turns on
        # nesting. PyTorch shares those settings, and its attention is many times slower with them.
        starter = threading.Thread(target=numba.get_num_threads)
        starter.start()
        starter.join()

    most = config.NUMBA_NUM_THREADS
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if limit.isdecimal() and "NUMBA_NUM_THREADS" not in os.environ:
        most = min(most, int(limit))
    # The workqueue layer's threads sleep between calls, and are slow to wake.
    return most, SHARE * (64 if numba.threading_layer() == "workqueue" else 1)


def _has_tbb() -> bool:
    try:
        return bool(import_module("numba.np.ufunc.tbbpool"))
    except ImportError:
        return False
