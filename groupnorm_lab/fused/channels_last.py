"""The loops for x of shape (N, S, C). The lanes of a vector are channels at one position.

Lanes belong to different groups here. So sums are kept per channel and added up by group at the
end, and each group's statistics are first copied out to its channels. A tile has every channel.
"""

from typing import Any

from ..contract import Array
from .lines import apply, line_rows, measure
from .memory import Backward, Rows, Scratch
from .plan import Plan, Tile
from .simd import inline
from .simd.pointers import holds_float64, is_aligned, skip
from .simd.vectors import (
    F64,
    LANES,
    Vector,
    lanes,
    larger,
    largest,
    load,
    prefetch,
    splat,
    store,
    totals,
    zeros,
)

ROWS = 8  # A channel's sums stay in registers for this many positions.
AHEAD = 512  # How many values ahead to prefetch.


@inline
def copy_out(per_group: Array, plan: Plan, per_channel: Array) -> None:
    """Give each channel its group's value. The next group overwrites any lanes past the end."""
    for g in range(plan.G):
        for c in range(g * plan.K, (g + 1) * plan.K, LANES):
            store(per_channel, c, LANES, splat(per_group[g]))


@inline
def add_rows(
    x: Array, dy: Array | None, centred: bool, plan: Plan, start: int, rows: int, scratch: Scratch
) -> None:
    """Add a few positions, from index `start` on, to each channel's sums."""
    C = plan.C
    for c in range(0, C, LANES):
        if plan.bypass:  # The processor cannot foresee this zigzag through main memory.
            for i in range(0, rows * LANES, 16):
                prefetch(x, start + (C + c) * rows + AHEAD + i)
                if dy is not None:
                    prefetch(dy, start + (C + c) * rows + AHEAD + i)
        centre = load(F64, scratch.centres, c, LANES) if centred else zeros(F64)
        sums, products = load(F64, scratch.sums, c, LANES), load(F64, scratch.products, c, LANES)
        if c + LANES <= C:
            for s in range(rows):
                sums, products = measure(sums, products, x, dy, start + s * C + c, LANES, centre)
        else:
            for s in range(rows):
                sums, products = measure(sums, products, x, dy, start + s * C + c, C - c, centre)
        store(scratch.sums, c, LANES, sums)
        store(scratch.products, c, LANES, products)


@inline
def sum_columns(
    x: Array, dy: Array | None, centres: Array | None, plan: Plan, tile: Tile, scratch: Scratch
) -> None:
    """Σv and Σv·u for each channel, about its group's centre."""
    C, centred, rest = plan.C, centres is not None, tile.S % ROWS
    if centres is not None:
        copy_out(centres, plan, scratch.centres)
    for c in range(0, C, LANES):
        store(scratch.sums, c, LANES, zeros(F64))
        store(scratch.products, c, LANES, zeros(F64))
    start = (tile.n * plan.S + tile.s0) * C
    for _ in range(tile.S // ROWS):
        add_rows(x, dy, centred, plan, start, ROWS, scratch)  # A fixed count, so LLVM unrolls it.
        start += ROWS * C
    if rest:
        add_rows(x, dy, centred, plan, start, rest, scratch)


@inline
def sum_groups(
    x: Array, centres: Array | None, plan: Plan, tile: Tile, scratch: Scratch, results: Rows
) -> None:
    """Σu and Σu² for each group."""
    sum_columns(x, None, centres, plan, tile, scratch)
    for g in range(plan.G):
        sums, squares, stop = zeros(F64), zeros(F64), (g + 1) * plan.K
        for c in range(g * plan.K, stop, LANES):
            sums = sums + load(F64, scratch.sums, c, stop - c)
            squares = squares + load(F64, scratch.products, c, stop - c)
        results[0][g], results[1][g] = totals(sums, squares)


@inline
def sum_channels(job: Backward, plan: Plan, tile: Tile, scratch: Scratch) -> None:
    """Σdy and Σdy·x̂ for each channel."""
    copy_out(skip(job.rstd, tile.g0), plan, scratch.scales)
    sum_columns(job.x, job.dy, skip(job.mean, tile.g0), plan, tile, scratch)
    for c in range(0, plan.C, LANES):
        r = load(F64, scratch.scales, c, LANES)
        store(scratch.products, c, LANES, r * load(F64, scratch.products, c, LANES))


@inline
def load_lines(kind: Vector, scratch: Scratch, c: int) -> Any:
    """The lines of a vector of channels, from number c on."""
    centres, scales, slopes, shifts = line_rows(kind, scratch)
    step = lanes(kind)
    centre = load(kind, centres, c, step) if holds_float64(centres) else zeros(kind)
    scale, slope = load(kind, scales, c, step), load(kind, slopes, c, step)
    return centre, scale, slope, load(kind, shifts, c, step)


@inline
def apply_lines(
    kind: Vector, x: Array, dy: Array | None, out: Array, plan: Plan, tile: Tile, scratch: Scratch
) -> float:
    """Write the tile's results, and return the largest size among them."""
    C, top, step = plan.C, zeros(kind), lanes(kind)
    if plan.width > C:  # Short rows are slow, so repeat the lines and join several positions.
        for row in line_rows(kind, scratch):
            for c in range(0, C, step):
                v = load(kind, row, c, step)
                for i in range(C + c, plan.width, C):
                    store(row, i, C - c, v)
    start = (tile.n * plan.S + tile.s0) * C
    stop = start + tile.S * C
    # A partial vector goes through the cache, and memory that is written both ways is very slow.
    bypass = plan.bypass == 1 and plan.width % step == 0 and is_aligned(skip(out, start))
    while start < stop:
        c, width = 0, min(plan.width, stop - start)
        while c + step <= width:
            lines = load_lines(kind, scratch, c)
            top = larger(apply(kind, lines, x, dy, out, start + c, step, bypass), top)
            c += step
        if c < width:
            lines = load_lines(kind, scratch, c)
            top = larger(apply(kind, lines, x, dy, out, start + c, width - c, bypass), top)
        start += width
    return largest(top)
