"""For S = 1, as with rank 2. The lanes of a vector are channels of one group.

A channel has a single value here, so keeping its sums or its line would only add work. These steps
replace those of the two passes, and are the plain formulas in float64.
"""

from typing import Any

from . import channels_first
from .backward_pass import add_to
from .memory import Backward, Forward, Rows, Scratch, find_copy
from .plan import Plan, Tile
from .simd import inline
from .simd.vectors import F64, LANES, fma, keep, load, store, totals, zeros

sum_groups = channels_first.sum_groups


@inline
def forward_write(loops: Any, job: Forward, plan: Plan, tile: Tile, scratch: Scratch) -> None:
    """y = γr·(x − μ) + β."""
    start = tile.n * plan.C
    for g in range(tile.groups):
        mu, r, c = job.mean[tile.g0 + g], job.rstd[tile.g0 + g], tile.c0 + g * tile.K
        for left in range(tile.K, 0, -LANES):
            u, scale = load(F64, job.x, start + c, left) - mu, r * load(F64, job.gamma, c, left)
            store(job.y, start + c, left, fma(u, scale, load(F64, job.beta, c, left)))
            c += LANES


@inline
def backward_measure(
    loops: Any, job: Backward, plan: Plan, tile: Tile, scratch: Scratch, results: Rows
) -> None:
    """This tile's part of dγ and dβ, and of each group's m·a and m·b."""
    start, (dgamma, dbeta) = tile.n * plan.C + tile.c0, find_copy(job, plan, tile)
    for g in range(tile.groups):
        mu, r, c = job.mean[tile.g0 + g], job.rstd[tile.g0 + g], g * tile.K
        ma, mb = zeros(F64), zeros(F64)
        for left in range(tile.K, 0, -LANES):
            gamma, dy = load(F64, job.gamma, tile.c0 + c, left), load(F64, job.dy, start + c, left)
            product = keep((load(F64, job.x, start + c, left) - mu) * r * dy, left)
            add_to(dgamma, c, left, product, tile.is_first)
            add_to(dbeta, c, left, dy, tile.is_first)
            ma, mb = fma(gamma, dy, ma), fma(gamma, product, mb)
            c += LANES
        results[0][g], results[1][g] = totals(ma, mb)


@inline
def backward_write(loops: Any, job: Backward, plan: Plan, tile: Tile, scratch: Scratch) -> None:
    """dx = γr·dy + slope·(x − μ) + shift."""
    start = tile.n * plan.C
    for g in range(tile.groups):
        mu, r, c = job.mean[tile.g0 + g], job.rstd[tile.g0 + g], tile.c0 + g * tile.K
        slope, shift = scratch.group_slopes[g], scratch.group_shifts[g]
        for left in range(tile.K, 0, -LANES):
            rest = fma(load(F64, job.x, start + c, left) - mu, slope, shift)
            scale = r * load(F64, job.gamma, c, left)
            store(job.dx, start + c, left, fma(load(F64, job.dy, start + c, left), scale, rest))
            c += LANES
