"""The two things that a pass does with a vector of values, in either direction and any layout.

It measures Σv and Σv·u, and later it applies its channel's *line*, scale·v + slope·u + shift. Here
u = x − centre, and v = dy. The forward pass gives None for dy, and then v is u again. Numba knows
what is None when it compiles, so that choice costs nothing.
"""

from typing import Any

from ..contract import Array
from .memory import Scratch
from .simd import inline
from .simd.vectors import F64, Vector, absolute, fma, keep, load, reuse, stream

RANGE = 1e9  # With r between 1/RANGE and RANGE, no line leaves float32's range.


@inline
def measure(
    sums: Any, products: Any, x: Array, dy: Array | None, i: int, left: int, centre: Any
) -> Any:
    """Add a vector of values, from index i on, to the running totals Σv and Σv·u."""
    u = keep(load(F64, x, i, left) - centre, left)
    v = u if dy is None else load(F64, dy, i, left)
    return sums + v, fma(v, u, products)


@inline
def apply(
    kind: Vector, line: Any, x: Array, dy: Array | None, out: Array, i: int, left: int, bypass: bool
) -> Any:
    """Write the results for the values from index i on, and return their sizes."""
    centre, scale, slope, shift = line
    u = load(kind, x, i, left) - centre
    v = u if dy is None else load(kind, dy, i, left)
    result = fma(v, scale, fma(u, slope, shift))
    stream(out, i, left, result, bypass)
    return absolute(keep(result, left))


@inline
def line_rows(kind: Vector, scratch: Scratch) -> tuple[Array, Array, Array, Array]:
    """The channels' centres, scales, slopes and shifts. In `F32` the centre is 0, and not kept."""
    centres, scales = reuse(kind, scratch.centres), reuse(kind, scratch.scales)
    return centres, scales, reuse(kind, scratch.slopes), reuse(kind, scratch.shifts)


@inline
def is_extreme(r: Any) -> Any:
    """For each lane, whether r is too large or too small to trust float32 with its line."""
    return (r > RANGE) | (r < 1 / RANGE)
