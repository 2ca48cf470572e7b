"""The benchmark times the right functions, and its report does the right sums."""

import numpy as np
import pytest
from contract_cases import assert_near, both_passes

from benchmarks import cases, peers, report, rungs
from groupnorm_lab import vectorized


def test_every_rung_is_group_norm():
    x, _, gamma, beta = cases.Case("small", (2, 6, 35), 2).arrays()
    expected = vectorized.forward(x, 2, gamma, beta)[0].reshape(2, 2, 3, 35)
    arguments = x.reshape(expected.shape), gamma.reshape(2, 3), beta.reshape(2, 3)
    results = [rung(*arguments) for rung in (rungs.one_temporary, rungs.folded)]
    results.append(rungs.loops(*arguments, np.empty_like(expected)))
    assert_near(results, [expected] * 3, 1e-5)


@pytest.mark.parametrize("peer", [peers.textbook_numpy, peers.pytorch, peers.onnx_runtime])
def test_every_peer_is_group_norm(peer):
    x, dy, gamma, beta = cases.Case("small", (2, 6, 5, 7), 2).arrays()
    expected = both_passes(vectorized, x, 2, gamma, beta, dy)
    forward, *backward = peer(2, x, dy, gamma, beta)
    results = [forward(), *(backward[0]() if backward else ())]
    assert_near([np.from_dlpack(a) for a in results], expected[: len(results)], 1e-5)


def test_the_record_covers_the_suite():
    assert [report.case_of(row) for row in report.load()["suite"]] == cases.SUITE


def test_targets_are_judged_from_the_times():
    record = report.load()
    for row in record["suite"]:
        for name, passes in row["times"].items():
            for direction, time in passes.items():
                time["seconds"] = (
                    {"forward": 0.4, "backward": 1.25}[direction] if name == "fused" else 1
                )
    assert [row[1:] for row in report.targets(record)[1]] == [
        ["2.50×", "met"],
        ["0.80×", "missed"],
        ["27 of 54 slower", "missed"],
        ["0.40×", "met"],
        ["0.40×", "met"],
        ["1.00×", "met"],
    ]
    assert "27 of 54 slower" in report.text(record)


def test_torch_compile_counts_only_where_it_is_faster():
    record = report.load()
    for row in record["suite"]:
        for name, pair in {"fused": (1, 1), "PyTorch": (3, 3), "compiled": (2, 5)}.items():
            for direction, seconds in zip(report.DIRECTIONS, pair, strict=True):
                row["times"][name][direction]["seconds"] = seconds
    cells = {name: rest for name, _, *rest in report.speedups(record)[1]}
    assert cells["whole suite"] == ["3.00 (3.00)", "3.00 (3.00)"]
    assert cells["whole suite, eager or compiled"] == ["2.00 (2.00)", "3.00 (3.00)"]
