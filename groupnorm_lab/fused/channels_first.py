"""The loops for x of shape (N, C, S). The lanes of a vector are positions of one channel."""

from typing import Any

import numpy as np

from ..contract import Array
from .lines import apply, line_rows, measure
from .memory import Backward, Rows, Scratch
from .plan import Plan, Tile
from .simd import inline
from .simd.pointers import holds_float64, is_aligned, skip
from .simd.vectors import F64, LANES, Vector, join, lanes, larger, largest, prefetch, totals, zeros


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
def get_line(kind: Vector, scratch: Scratch, c: int) -> Any:
    """The line of the tile's channel number c."""
    centres, scales, slopes, shifts = line_rows(kind, scratch)
    return centres[c] if holds_float64(centres) else np.float32(0), scales[c], slopes[c], shifts[c]


@inline
def apply_lines(
    kind: Vector, x: Array, dy: Array | None, out: Array, plan: Plan, tile: Tile, scratch: Scratch
) -> float:
    """Write the tile's results, and return the largest size among them."""
    top, start, step = zeros(kind), row_start(plan, tile, 0), lanes(kind)
    if plan.bypass and step <= tile.S and is_aligned(skip(out, start)):
        return stream_lines(kind, x, dy, out, plan, tile, scratch)
    rest = tile.S % step
    for c in range(tile.groups * tile.K):
        line, i, stop = get_line(kind, scratch, c), start, start + tile.S - rest
        while i < stop:
            top = larger(apply(kind, line, x, dy, out, i, step, False), top)
            i += step
        if rest:
            top = larger(apply(kind, line, x, dy, out, stop, rest, False), top)
        start += plan.S
    return largest(top)


@inline
def stream_lines(
    kind: Vector, x: Array, dy: Array | None, out: Array, plan: Plan, tile: Tile, scratch: Scratch
) -> float:
    """The same, but past the cache. That takes whole vectors, so one may span two channels."""
    top, step, C = zeros(kind), lanes(kind), tile.groups * tile.K
    i = stop = row_start(plan, tile, 0)
    ahead = plan.unit_groups * plan.K * plan.S  # Fetch the next unit while this one is written.
    for c in range(C):
        line, stop = get_line(kind, scratch, c), stop + tile.S
        while i + step <= stop:
            prefetch(x, i + ahead)
            top = larger(apply(kind, line, x, dy, out, i, step, True), top)
            i += step
        if i < stop:
            prefetch(x, i + ahead)
            both = join(kind, stop - i, line, get_line(kind, scratch, min(c + 1, C - 1)))
            left = step if c + 1 < C else stop - i
            top = larger(apply(kind, both, x, dy, out, i, left, True), top)
            i += step
    return largest(top)
