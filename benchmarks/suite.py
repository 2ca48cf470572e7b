"""Times the suite: every implementation in float32, then `fused` and PyTorch on other input."""

from typing import Any

import ml_dtypes
import numpy as np
import torch

from groupnorm_lab import fused, naive, vectorized

from . import peers
from .cases import SUITE, Case, unseen
from .timing import Times, race

Row = dict[str, Any]


def everything() -> list[Row]:
    """The table."""
    peers.start_threads()
    rows = []
    for case in SUITE:
        arguments: tuple[Any, ...] = case.G, *case.arrays()
        fast = {"fused": peers.ours(fused, *arguments), "PyTorch": peers.pytorch(*arguments)}
        fast["compiled"] = peers.pytorch(*arguments, compiled=True)
        slow = {"vectorized": peers.ours(vectorized, *arguments)}
        expected = slow["vectorized"][0]()
        if not case.channels_last:
            slow["textbook"] = peers.textbook_numpy(*arguments)
        if case.size < 20_000:
            slow["naive"] = peers.ours(naive, *arguments)
        limits = {name: (copy,) for name, copy in peers.copies(arguments[1]).items()}
        times = _race(fast | limits) | _race(slow, rounds=3)
        errors = _errors(fast | slow, expected)
        if not case.channels_last:
            # Its threads spin for as long as the session lives, so it runs alone.
            alone = {"ONNX Runtime": peers.onnx_runtime(*arguments)}
            times |= _race(alone, rounds=3)
            errors |= _errors(alone, expected)
            del alone
        rows.append({**case._asdict(), "times": times, "errors": errors})
    return rows


def other_inputs() -> dict[str, list[Row]]:
    """Shapes that were not tuned on, data that allows no shortcut, and half precision."""
    images = [case for case in SUITE if case.family in ("ResNet", "diffusion") and case.size < 1e7]
    return {
        "random shapes": duel(unseen()),
        "mean of 100σ": duel(images, offset=100),
        "float16": duel(images, dtype=np.float16),
        "bfloat16": duel(images, dtype=ml_dtypes.bfloat16),
    }


def duel(cases: list[Case] = SUITE, **options: Any) -> list[Row]:
    """`fused` against eager PyTorch."""
    peers.start_threads()
    rows = []
    for case in cases:
        arguments: tuple[Any, ...] = case.G, *case.arrays(**options)
        pair = {"fused": peers.ours(fused, *arguments), "PyTorch": peers.pytorch(*arguments)}
        rows.append({**case._asdict(), "times": _race(pair, rounds=3)})
    return rows


def _race(contenders: dict[str, peers.Passes], **options: int) -> dict[str, Times]:
    """Times as {contender: {direction: time}}."""
    times: dict[str, Times] = {name: {} for name in contenders}
    for i, direction in enumerate(["forward", "backward"]):
        functions = {name: passes[i] for name, passes in contenders.items() if i < len(passes)}
        for name, time in race(functions, **options).items() if functions else ():
            times[name][direction] = time
    return times


def _errors(contenders: dict[str, peers.Passes], expected: np.ndarray) -> dict[str, float]:
    """Each one's largest error in y. A time for the wrong answer would mean nothing."""
    errors = {}
    for name, (forward, *_) in contenders.items():
        y = torch.as_tensor(forward()).numpy()
        errors[name] = float(f"{abs(y - expected).max():.2g}")
        if not errors[name] < 0.1:
            raise RuntimeError(f"{name} is off by {errors[name]} on shape {expected.shape}.")
    return errors
