"""The loops for x of shape (N, C, S). The lanes of a vector are positions of one channel."""

import numpy as np

from ..contract import Array
from .lines import apply, can_bypass, line_rows, measure
from .memory import Backward, Rows, Scratch
from .plan import Plan, Tile
from .simd import inline
from .simd.pointers import holds_float64
from .simd.vectors import F64, LANES, Vector, lanes, larger, largest, prefetch, totals, zeros


@inline
def row_start(plan: Plan, tile: Tile, c: int) -> int:
    """Where the tile's channel number c starts."""
    return (tile.n * plan.C + tile.c0 + c) * plan.S + tile.s0


@inline
def sum_run(x: Array, dy: Array | None, i: int, count: int, centre: float) -> tuple[float, float]:
    """Σv and Σv·u over `count` neighbouring values, from index i on."""
    stop = i + count
    sums = more = p0 = p1 = p2 = p3 = zeros(F64)
    if count >= 8 * LANES:
        # Each addition waits for the last one to the same total, so keep several. Any more than
        # these six would not fit in the registers of a processor with AVX2.
        while i + 4 * LANES <= stop:
            sums, p0 = measure(sums, p0, x, dy, i, LANES, centre)
            more, p1 = measure(more, p1, x, dy, i + LANES, LANES, centre)
            sums, p2 = measure(sums, p2, x, dy, i + 2 * LANES, LANES, centre)
            more, p3 = measure(more, p3, x, dy, i + 3 * LANES, LANES, centre)
            i += 4 * LANES
        sums, p0 = sums + more, (p0 + p1) + (p2 + p3)
    while i + LANES <= stop:
        sums, p0 = measure(sums, p0, x, dy, i, LANES, centre)
        i += LANES
    if count % LANES:
        sums, p0 = measure(sums, p0, x, dy, i, count % LANES, centre)
    return totals(sums, p0)


@inline
def sum_groups(
    x: Array, centres: Array | None, plan: Plan, tile: Tile, scratch: Scratch, results: Rows
) -> None:
    """Σu and Σu² for each group. A tile is whole channels or a part of one, so that is one run."""
    sums, squares = results
    for g in range(tile.groups):
        start, centre = row_start(plan, tile, g * tile.K), 0.0 if centres is None else centres[g]
        sums[g], squares[g] = sum_run(x, None, start, tile.K * tile.S, centre)


@inline
def sum_channels(job: Backward, plan: Plan, tile: Tile, scratch: Scratch) -> None:
    """Σdy and Σdy·x̂ for each channel."""
    for g in range(tile.groups):
        mu, r = job.mean[tile.g0 + g], job.rstd[tile.g0 + g]
        for c in range(g * tile.K, (g + 1) * tile.K):
            sums, products = sum_run(job.x, job.dy, row_start(plan, tile, c), tile.S, mu)
            scratch.sums[c], scratch.products[c] = sums, r * products


@inline
def apply_lines(
    kind: Vector, x: Array, dy: Array | None, out: Array, plan: Plan, tile: Tile, scratch: Scratch
) -> float:
    """Write the tile's results, and return the largest size among them."""
    centres, scales, slopes, shifts = line_rows(kind, scratch)
    top, start, step = zeros(kind), row_start(plan, tile, 0), lanes(kind)
    bypass, rest = can_bypass(plan, out, start, plan.S), tile.S % step
    for c in range(tile.groups * tile.K):
        centre = centres[c] if holds_float64(centres) else np.float32(0)
        line = centre, scales[c], slopes[c], shifts[c]
        i, stop = start, start + tile.S - rest
        while i < stop:
            if bypass and dy is None:  # Memory can be read while it is written: get the next unit.
                prefetch(x, i + plan.unit_groups * plan.K * plan.S)
            top = larger(apply(kind, line, x, dy, out, i, step, bypass), top)
            i += step
        if rest:
            top = larger(apply(kind, line, x, dy, out, stop, rest, bypass), top)
        start += plan.S
    return largest(top)
