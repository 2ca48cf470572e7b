"""The backward pass: measure, merge, write. `loops` is the module that suits the layout of x."""

import math
from typing import Any

from ..contract import Array
from .lines import RANGE, is_extreme, line_rows
from .memory import Backward, Rows, Scratch, copy_start, find_copy, find_results
from .plan import Plan, Tile
from .simd import inline
from .simd.pointers import holds_float64
from .simd.vectors import (
    F32,
    F64,
    LANES,
    Vector,
    absolute,
    any_lane,
    fma,
    keep,
    load,
    splat,
    store,
    totals,
    zeros,
)

CANCELLATION = 32.0  # Terms this many times the size of dx round by under 1e-5 of dx, together.


@inline
def measure(
    loops: Any, job: Backward, plan: Plan, tile: Tile, scratch: Scratch, results: Rows
) -> None:
    """This tile's part of dγ and dβ. Weighted by γ, the same sums give m·b and m·a."""
    loops.sum_channels(job, plan, tile, scratch)
    C, (dgamma, dbeta) = tile.groups * tile.K, find_copy(job, plan, tile)
    for c in range(0, C, LANES):
        add_to(dgamma, c, C - c, load(F64, scratch.products, c, LANES), tile.is_first)
        add_to(dbeta, c, C - c, load(F64, scratch.sums, c, LANES), tile.is_first)
    for g in range(tile.groups):
        ma, mb, stop = zeros(F64), zeros(F64), (g + 1) * tile.K
        for c in range(g * tile.K, stop, LANES):
            gamma = load(F64, job.gamma, tile.c0 + c, stop - c)
            ma = fma(gamma, load(F64, scratch.sums, c, stop - c), ma)
            mb = fma(gamma, load(F64, scratch.products, c, stop - c), mb)
        results[0][g], results[1][g] = totals(ma, mb)


@inline
def add_to(row: Array, c: int, left: int, part: Any, is_first: bool) -> None:
    """Add a vector to a row of sums. Nobody has cleared the row, so the first part replaces it."""
    store(row, c, left, part if is_first else part + load(F64, row, c, left))


@inline
def merge(job: Backward, plan: Plan, first: Tile, scratch: Scratch, partials: Array) -> None:
    """Merge a unit's tiles into a and b, as the slope and shift of dx. Lanes are groups."""
    for g in range(0, first.groups, LANES):
        ma, mb, left = zeros(F64), zeros(F64), first.groups - g
        for t in range(plan.k_tiles * plan.s_tiles):
            results = find_results(plan, partials, t)
            ma, mb = ma + load(F64, results[0], g, left), mb + load(F64, results[1], g, left)
        r, minus_mean = load(F64, job.rstd, first.g0 + g, left), -1 / (plan.K * plan.S)
        store(scratch.group_slopes, g, LANES, mb * minus_mean * r * r)  # slope = −r²b
        store(scratch.group_shifts, g, LANES, ma * minus_mean * r)  # shift = −ra


@inline
def write(loops: Any, job: Backward, plan: Plan, tile: Tile, scratch: Scratch) -> None:
    """dx = γr·dy + slope·(x − μ) + shift: in float32, then in float64 if that fell short."""
    if not holds_float64(job.x):
        find_lines(F32, job, tile, scratch)
        top = loops.apply_lines(F32, job.x, job.dy, job.dx, plan, tile, scratch)
        if was_accurate(job, plan, tile, scratch, top):
            return
    find_lines(F64, job, tile, scratch)
    loops.apply_lines(F64, job.x, job.dy, job.dx, plan, tile, scratch)


@inline
def find_lines(kind: Vector, job: Backward, tile: Tile, scratch: Scratch) -> None:
    """Each channel's line. The next group overwrites any lanes past a group's end."""
    centres, scales, slopes, shifts = line_rows(kind, scratch)
    for g in range(tile.groups):
        mu, r, stop = job.mean[tile.g0 + g], job.rstd[tile.g0 + g], (g + 1) * tile.K
        slope, shift = scratch.group_slopes[g], scratch.group_shifts[g]
        for c in range(g * tile.K, stop, LANES):
            store(scales, c, LANES, r * load(F64, job.gamma, tile.c0 + c, stop - c))
            store(slopes, c, LANES, splat(slope))
            if holds_float64(scales):
                store(centres, c, LANES, splat(mu))
                store(shifts, c, LANES, splat(shift))
            else:
                store(shifts, c, LANES, splat(shift - slope * mu))


@inline
def was_accurate(job: Backward, plan: Plan, tile: Tile, scratch: Scratch, top: float) -> bool:
    """Whether float32 was accurate for this tile's dx, whose largest size was `top`.

    It was not if dx is what is left of much larger terms, as when dy is nearly constant.
    """
    fails = top < RANGE**-2 or top > RANGE**2
    reach = math.sqrt(plan.K * plan.S)  # No |x̂| is larger than √m.
    for g in range(0, tile.groups, LANES):
        left = tile.groups - g
        mu, r = load(F64, job.mean, tile.g0 + g, left), load(F64, job.rstd, tile.g0 + g, left)
        slope = absolute(load(F64, scratch.group_slopes, g, LANES))
        shift = absolute(load(F64, scratch.group_shifts, g, LANES))
        terms = shift * r + slope * (reach + 2.0 * absolute(mu) * r)
        fails |= any_lane(keep((terms > CANCELLATION * top * r) | is_extreme(r), left))
    return not fails


@inline
def finish(job: Backward, plan: Plan) -> None:
    """Add the other copies of dγ and dβ to the first."""
    length = 2 * plan.C
    for copy in range(1, plan.blocks * plan.s_tiles):
        for i in range(0, length, LANES):
            part = load(F64, job.copies, copy_start(plan, copy) + i, length - i)
            add_to(job.copies, i, length - i, part, False)
