"""Scores equal those of SeqNet's and the SEAS authors' evaluators, at full benchmark size."""

import json

import pytest


@pytest.mark.parametrize(
    ("name", "dataset", "folder"), [("prw", "prw", "PRW"), ("cuhk", "cuhk-sysu", "CUHK-SYSU")]
)
def test_published_evaluators_agree(name, dataset, folder, real_data, annotations, seas):
    predictions = real_data / "protocol" / f"{name}_predictions.npz"
    place = "--dataset", dataset, "--data-root", annotations / folder
    ours = json.loads(seas("score", predictions, *place, "--cbgm", "--fixed-iou", "--json").out)
    expected = json.loads((real_data / "protocol" / "expected.json").read_text())[name]
    for protocol, figures in expected.items():
        # The authors' evaluator treats five irregular queries of CUHK-SYSU differently.
        tolerance = 1e-4 if protocol == "g100_seas_evaluator" else 1e-5
        assert ours[protocol] == pytest.approx(figures, abs=tolerance), protocol
