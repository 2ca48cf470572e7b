"""Remembers which calls were fine as they stood, because checking can take longer than computing.

A call's description holds all that the checks look at. If one call passed them with nothing to
convert, copy or warn of, so would the next with that description. It goes straight to the kernel.
"""

from collections.abc import Hashable
from typing import Any

from numpy import ndarray

from ..contract import Stats
from .layout import Layout

LIMIT = 128

layouts: dict[Hashable, Layout] = {}


def describe_forward(x: Any, G: Any, gamma: Any, beta: Any, eps: Any, axis: Any) -> Hashable:
    """None unless these are plain arrays and numbers. As keys, 1, 1.0 and True would be equal."""
    if type(G) is type(axis) is int and type(eps) is float:
        return _describe(x, gamma, beta, (G, eps, axis))
    return None


def describe_backward(dy: Any, x: Any, stats: Any, gamma: Any, axis: Any) -> Hashable:
    """Likewise, and None unless `stats` says that it came from such an x."""
    plain = type(stats) is Stats and type(x) is ndarray and type(axis) is int
    if plain and stats.source == (x.shape, axis) and not stats.input_overwritten:
        return _describe(dy, x, gamma, (stats.mean.shape, stats.rstd.shape, axis))
    return None


def _describe(a: Any, b: Any, c: Any, rest: Hashable) -> Hashable:
    if not type(a) is type(b) is type(c) is ndarray:
        return None
    return (
        a.shape, a.strides, a.dtype,
        b.shape, b.strides, b.dtype,
        c.shape, c.strides, c.dtype,
        rest,
    )  # fmt: skip


def remember(call: Hashable, layout: Layout) -> None:
    """Send later calls with this description to `layout`."""
    if call is not None:
        if len(layouts) >= LIMIT:
            layouts.clear()
        layouts[call] = layout
