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
    if (
        type(x) is type(gamma) is type(beta) is ndarray
        and type(G) is type(axis) is int
        and type(eps) is float
    ):
        return (
            x.shape, x.strides, x.dtype,
            gamma.shape, gamma.strides, gamma.dtype,
            beta.shape, beta.strides, beta.dtype,
            G, eps, axis,
        )  # fmt: skip
    return None


def describe_backward(dy: Any, x: Any, stats: Any, gamma: Any, axis: Any) -> Hashable:
    """Likewise, and None unless `stats` says that it came from such an x."""
    if (
        type(dy) is type(x) is type(gamma) is ndarray
        and type(axis) is int
        and type(stats) is Stats
        and stats.source == (x.shape, axis)
        and not stats.input_overwritten
    ):
        return (
            dy.shape, dy.strides, dy.dtype,
            x.shape, x.strides, x.dtype,
            gamma.shape, gamma.strides, gamma.dtype,
            stats.mean.shape, stats.rstd.shape, axis,
        )  # fmt: skip
    return None


def remember(call: Hashable, layout: Layout) -> None:
    """Send later calls with this description to `layout`."""
    if call is not None:
        if len(layouts) >= LIMIT:
            layouts.clear()
        layouts[call] = layout
