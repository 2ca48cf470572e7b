"""The shapes that are timed, and the arrays for them."""

import math
from typing import Any, NamedTuple

import numpy as np

from groupnorm_lab.contract import Array, divisors


class Case(NamedTuple):
    """One row of the table. `shape` is (N, C, ...), wherever the channels lie in memory."""

    family: str
    shape: tuple[int, ...]
    G: int
    channels_last: bool = False

    def arrays(self, dtype: Any = np.float32, offset: float = 0) -> tuple[Array, ...]:
        """(x, dy, γ, β), standard normal but for the offset of x."""
        rng = np.random.default_rng(0)
        N, C, *positions = self.shape
        # Drawing a gigabyte would take longer than timing it, so a prime count of values repeats.
        x, dy = (rng.standard_normal(999_983, np.float32) + shift for shift in (offset, 0))
        if not self.channels_last:
            x, dy = (np.resize(a.astype(dtype), self.shape) for a in (x, dy))
        else:  # PyTorch has this layout for images only, so sound is an image of height 1.
            stored = (N, *[1, *positions][-2:], C)
            x, dy = (np.moveaxis(np.resize(a.astype(dtype), stored), 3, 1) for a in (x, dy))
        return x, dy, *rng.standard_normal((2, C), np.float32).astype(dtype)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


LARGE = Case("diffusion", (1, 128, 512, 512), 32)

# `vectorized` has a target of its own on these.
VECTORIZED = [
    Case("small", (4, 8, 8, 8), 4),
    Case("ResNet", (32, 64, 16, 16), 8),
    Case("ResNet", (32, 512, 7, 7), 32),
    Case("diffusion", (2, 320, 64, 64), 32),
    LARGE,
    Case("audio", (1, 512, 16000), 512),
    Case("rank 2", (4096, 256), 32),
]
_MORE = [
    Case("small", (2, 32, 16, 16), 8),
    Case("small", (3, 30, 37, 41), 5),
    Case("ResNet", (8, 256, 56, 56), 32),
    Case("diffusion", (2, 1280, 8, 8), 32),
    Case("audio", (1, 64, 30001), 1),
    Case("audio", (4, 256, 1499), 16),
    Case("rank 2", (64, 1024), 1),
    Case("rank 2", (257, 1000), 10),
]
_FAMILIES = ["small", "ResNet", "diffusion", "audio", "rank 2"]
_FIRST = sorted(VECTORIZED + _MORE, key=lambda case: (_FAMILIES.index(case.family), case.size))

# Three shapes of each family, in each layout that they have.
SUITE = _FIRST + [case._replace(channels_last=True) for case in _FIRST if len(case.shape) > 2]


def unseen(count: int = 32) -> list[Case]:
    """Shapes drawn at random. After tuning a kernel on these, change the seed."""
    rng, cases = np.random.default_rng(2028), list[Case]()
    while len(cases) < count:
        N, C, H, W = (round(2 ** rng.uniform(*span)) for span in [(0, 6), (2, 7), (1, 7), (1, 7)])
        G = int(rng.choice(divisors(6 * C)))
        case = Case("random", (N, 6 * C, H, W), G, channels_last=len(cases) % 2 == 1)
        if case.size < 2e7:
            cases.append(case)
    return cases
