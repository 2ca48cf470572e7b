"""A repeated call skips the checks. No call that only looks like it may do the same."""

from dataclasses import replace

import numpy as np
import pytest
from contract_cases import assert_near, both_passes, example
from numpy.testing import assert_array_equal

from groupnorm_lab import fused, vectorized
from groupnorm_lab.fused import familiar


@pytest.fixture
def call():
    """Arguments that both passes have already seen."""
    x, dy, weight, bias = (a.astype(np.float32) for a in example((2, 6, 6)))
    fused._forget()
    both_passes(fused, x, 1, weight, bias, dy, eps=1.0)
    return {"x": x, "G": 1, "weight": weight, "bias": bias, "dy": dy, "eps": 1.0}


def test_a_repeated_call_is_not_checked_and_gives_the_same_bits(call, monkeypatch):
    call["x"] = call["x"] * 3 + 100
    with monkeypatch.context() as patch:
        patch.delattr(fused, "check_forward")
        patch.delattr(fused, "check_backward")
        quick = both_passes(fused, **call)
    fused._forget()
    for got, want in zip(quick, both_passes(fused, **call), strict=True):
        assert_array_equal(got, want)


@pytest.mark.parametrize("name", ["x", "weight", "bias", "dy"])
@pytest.mark.parametrize(
    "change",
    [
        np.flip,
        np.asfortranarray,
        np.ndarray.tolist,
        lambda a: np.repeat(a, 2, -1)[..., ::2],
        lambda a: np.broadcast_to(a[:1], a.shape),
        lambda a: a.astype(np.float64),
        lambda a: a.astype(">f4"),
        lambda a: (10 * a).astype(np.int32),
    ],
)
def test_an_array_that_needs_converting_gets_it_every_time(call, name, change):
    call[name] = change(call[name])
    for _ in range(2):
        assert_near(both_passes(fused, **call), both_passes(vectorized, **call), 1e-5)


@pytest.mark.parametrize("change", [{"G": 2}, {"eps": 9.0}, {"channel_axis": 2}])
def test_other_numbers_give_other_results(call, change):
    call |= change
    assert_near(both_passes(fused, **call), both_passes(vectorized, **call), 1e-5)


def test_bad_arguments_that_equal_good_ones_are_still_refused(call):
    masked = [{name: np.ma.asarray(call[name])} for name in ("x", "weight", "bias", "dy")]
    for change in [{"G": True}, {"G": 1.0}, {"eps": True}, {"channel_axis": True}, *masked]:
        with pytest.raises(TypeError, match=r"whole number|must be a number|mask"):
            both_passes(fused, **call | change)


def test_unfit_statistics_are_still_refused(call):
    x, dy, weight = call["x"], call["dy"], call["weight"]
    _, stats = fused.forward(x, 1)
    for change in [
        {"input_overwritten": True},
        {"source": (x.shape, 2)},
        {"mean": stats.mean[:1]},
        {"rstd": stats.rstd[:1]},
    ]:
        with pytest.raises(ValueError, match=r"overwrote|do not fit"):
            fused.backward(dy, x, replace(stats, **change), weight)


def test_out_is_still_used(call):
    x = call["x"]
    y, stats = fused.forward(x, 1, call["weight"], call["bias"], 1.0, out=x)
    assert y is x and stats.input_overwritten


def test_warnings_and_errors_that_depend_on_the_call_come_every_time():
    ones = np.ones((1, 2), np.float32)
    for _ in range(2):
        with pytest.warns(UserWarning, match="ignores the input"):
            fused.forward(ones, 2, ones[0], ones[0])
    fused.forward(np.array([[-1.0, 1.0]]), 1, np.ones(2), np.ones(2))
    with pytest.raises(ValueError, match="overflows"):
        fused.forward(np.array([[-1e200, 1e200]]), 1, np.ones(2), np.ones(2))


def test_only_so_many_calls_are_remembered(call):
    for eps in range(1, 3 * familiar.LIMIT):
        both_passes(fused, **call | {"eps": float(eps)})
        assert 0 < len(familiar.layouts) <= familiar.LIMIT
