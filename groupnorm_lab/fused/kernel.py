"""Puts a pass's steps and a layout's loops together into a kernel, and compiles it on first use."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba import types

from ..contract import Array
from . import backward_pass, forward_pass
from .memory import Backward, Forward, find_results, find_scratch, room
from .plan import Plan, find_tile, share
from .simd import OPTIONS
from .simd.pointers import Pointer, skip

MEASURE, WRITE = 1, 2

Step = Callable[..., None]

_SOURCE = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py")))))


@numba.extending.register_jitable(**OPTIONS)
def work(
    measure: Step,
    merge: Step,
    write: Step,
    loops: ModuleType,
    job: Forward | Backward,
    plan: Plan,
    space: Array,
    steps: int,
    thread: Any,
    threads: int,
) -> None:
    """One thread's share of a pass.

    Given both steps, a thread takes whole units, and writes each straight after measuring it. Given
    one step, it takes single tiles, and threads that share a unit meet in its `partials`.
    """
    tiles, (own, shared) = plan.k_tiles * plan.s_tiles, room(plan)
    scratch, together = find_scratch(plan, skip(space, thread * own)), steps == MEASURE | WRITE
    grain, per_block = tiles if together else 1, plan.units * tiles
    start, stop = share(plan.blocks * per_block // grain, thread, threads)
    start, stop = start * grain, stop * grain  # Tiles are numbered by (block, unit, t).
    for block in range(start // per_block, -(-stop // per_block)):
        low, high = max(start - block * per_block, 0), min(stop - block * per_block, per_block)
        n0, n1 = share(plan.N, block, plan.blocks)
        for unit in range(low // tiles, -(-high // tiles)):
            t0, t1 = max(low - unit * tiles, 0), min(high - unit * tiles, tiles)
            for n in range(n0, n1):  # Innermost, so that the unit's γ and dγ stay in this core.
                slot = thread if together else n * plan.units + unit
                partials = skip(space, threads * own + slot * shared)
                if steps & MEASURE:
                    for t in range(t0, t1):
                        tile = find_tile(plan, block, n, unit, t)
                        measure(loops, job, plan, tile, scratch, find_results(plan, partials, t))
                if steps & WRITE:
                    merge(job, plan, find_tile(plan, block, n, unit, 0), scratch, partials)
                    for t in range(t1 - 1, t0 - 1, -1):  # The last tile is still in the cache.
                        write(loops, job, plan, find_tile(plan, block, n, unit, t), scratch)


@cache
def compiled(loops: ModuleType, threaded: bool, *dtypes: np.dtype) -> Step:
    """The forward kernel for the types of x and γ, or the backward kernel for those and dy's.

    It is called with (job, plans, space, steps, count), and trusts their types and sizes.
    """
    x, gamma, *dy = (Pointer(numba.from_dtype(dtype)) for dtype in dtypes)
    wide = Pointer(types.float64)
    if dy:
        job = types.NamedTuple([x, gamma, *dy, wide, wide, x, wide], Backward)
    else:
        job = types.NamedTuple([x, gamma, gamma, types.float64, x, wide, wide, wide], Forward)
    direction, usual = ("backward", backward_pass) if dy else ("forward", forward_pass)
    measure, merge, write, finish = (
        getattr(loops, f"{direction}_{step}", getattr(usual, step))  # A layout may have its own.
        for step in ("measure", "merge", "write", "finish")
    )

    def kernel(job: Any, plans: Array, space: Array, steps: int, count: int) -> None:
        for _ in range(2 if steps == MEASURE else 1):  # Measuring alone is followed by writing.
            for i in numba.prange(count):
                work(measure, merge, write, loops, job, plans[0], space, steps, np.int64(i), count)
            steps = WRITE
        finish(job, plans[0])

    # Numba names its cache files after the function, and only notices edits to this one file.
    names = [loops.__name__.split(".")[-1], *(dtype.name for dtype in dtypes)]
    kernel.__qualname__ = "_".join([*names, "threaded" if threaded else "serial", f"{_SOURCE:x}"])
    dispatcher = numba.njit(nogil=True, parallel=threaded, **OPTIONS)(kernel)
    with suppress(RuntimeError):  # With no folder to write to, compile in every process.
        dispatcher.enable_caching()
    plans = Pointer(types.NamedUniTuple(types.int64, len(Plan._fields), Plan))
    return dispatcher.compile((job, plans, wide, types.int64, types.int64))
