"""The arrays that a kernel is given, and the work space that its threads use."""

from typing import NamedTuple

from ..contract import Array
from .plan import Plan, Tile
from .simd import inline
from .simd.pointers import skip
from .simd.vectors import LANES

Rows = tuple[Array, Array]

GAP = 128  # Threads whose numbers are close in memory keep taking cache lines from each other.


class Forward(NamedTuple):
    """What a forward kernel reads and writes."""

    x: Array
    gamma: Array
    beta: Array
    eps: float
    y: Array
    mean: Array
    var: Array
    rstd: Array


class Backward(NamedTuple):
    """What a backward kernel reads and writes."""

    x: Array
    gamma: Array
    dy: Array
    mean: Array
    rstd: Array
    dx: Array
    copies: Array
    """Parts of dγ and dβ: each copy is C values of one, C of the other, and a `GAP`."""


class Scratch(NamedTuple):
    """One thread's rows for the tile at hand, with a number for each group or each channel."""

    group_centres: Array
    group_slopes: Array
    group_shifts: Array
    centres: Array
    scales: Array
    slopes: Array
    shifts: Array
    sums: Array
    """Σv and Σv·u are finished with before a line is found, so they borrow its last two rows."""
    products: Array


@inline
def padded(count: int) -> int:
    """The length of a row for `count` numbers. A whole vector may start at any one of them."""
    return (count // LANES + 3) * LANES


@inline
def room(plan: Plan) -> tuple[int, int]:
    """The lengths of a thread's scratch, and of a unit's `partials`: two rows for each tile."""
    groups, channels = padded(plan.unit_groups), padded(plan.width)
    return 3 * groups + 4 * channels + GAP, plan.k_tiles * plan.s_tiles * 2 * groups + GAP


@inline
def find_scratch(plan: Plan, space: Array) -> Scratch:
    """The rows that start at `space`."""
    groups, channels = padded(plan.unit_groups), padded(plan.width)
    centres = skip(space, 3 * groups)
    scales, slopes = skip(centres, channels), skip(centres, 2 * channels)
    shifts = skip(centres, 3 * channels)
    second, third = skip(space, groups), skip(space, 2 * groups)
    return Scratch(space, second, third, centres, scales, slopes, shifts, slopes, shifts)


@inline
def find_results(plan: Plan, partials: Array, t: int) -> Rows:
    """Where tile t of a unit leaves what it measured: two numbers for each group."""
    groups = padded(plan.unit_groups)
    return skip(partials, 2 * t * groups), skip(partials, (2 * t + 1) * groups)


@inline
def copy_start(plan: Plan, copy: int) -> int:
    """Where a copy of dγ and dβ starts in `Backward.copies`."""
    return copy * (2 * plan.C + GAP)


@inline
def find_copy(job: Backward, plan: Plan, tile: Tile) -> Rows:
    """The tile's channels in its copy of dγ and dβ. No other thread adds to those."""
    dgamma = skip(job.copies, copy_start(plan, tile.copy) + tile.c0)
    return dgamma, skip(dgamma, plan.C)
