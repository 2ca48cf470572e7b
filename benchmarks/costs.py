"""What `fused` costs besides its time on the suite: memory, growth with size, the first call.

Numba is imported inside the functions, so that `first_calls` can time that too.
"""

import tracemalloc
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

from .cases import SUITE, Case
from .timing import race


def growth() -> list[dict[str, Any]]:
    """Time against size, from past the largest cache up to 1 GiB, with N·G = 1."""
    from groupnorm_lab import fused

    from . import peers

    peers.start_threads()
    rows = []
    for mebibytes in (128, 256, 512, 1024):
        x, dy, gamma, beta = Case("growth", (1, 128, mebibytes * 2048), 1).arrays()
        forward = partial(fused.forward, x, 1, gamma, beta)
        backward = partial(fused.backward, dy, x, forward()[1], gamma)
        times = race({"forward": forward, "backward": backward}, rounds=3)
        rows.append({"MiB": mebibytes, "times": times})
    return rows


def memory() -> float:
    """The most work space that a pass takes, as a share of x, on the suite's inputs over 1 MB."""
    from groupnorm_lab import fused

    shares = []
    for case in (case for case in SUITE if case.size > 250_000):
        x, dy, gamma, beta = case.arrays()
        forward = partial(fused.forward, x, case.G, gamma, beta)
        stats = forward()[1]
        backward = partial(fused.backward, dy, x, stats, gamma)
        shares.append((_peak(forward) - 3 * stats.mean.nbytes) / x.nbytes - 1)
        shares.append(_peak(backward) / x.nbytes - 1)
    return round(max(shares), 4)


def _peak(function: Callable[[], object]) -> int:
    from groupnorm_lab import fused

    function()
    fused._forget()  # Or the work space would be there already.
    tracemalloc.start()  # It sees NumPy's arrays, and the kernels allocate nothing else.
    function()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def first_calls() -> dict[str, float]:
    """Seconds for the import and the first calls, in a process that has not loaded Numba yet."""
    small, large = (Case("first", (N, 32, 16, 16), 8).arrays()[0] for N in (2, 256))
    clock = [perf_counter()]
    from groupnorm_lab import fused

    clock.append(perf_counter())
    _, stats = fused.forward(small, 8)
    clock.append(perf_counter())
    fused.backward(small, small, stats)
    clock.append(perf_counter())
    fused.forward(large, 8)
    clock.append(perf_counter())
    names = ["import", "forward", "backward", "threaded forward"]
    return {name: round(clock[i + 1] - clock[i], 3) for i, name in enumerate(names)}
