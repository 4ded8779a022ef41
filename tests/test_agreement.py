"""The speed benchmark times only sides that do the same work."""

import mmcv
import numpy as np
import pytest
import torch

from benchmarks.agreement import Found, disagreement
from benchmarks.peer import resized_as_ours


def test_sides_agree_only_within_rounding():
    found = Found(torch.ones(2, 4), torch.ones(2), torch.ones(2, 8))
    assert disagreement(found, Found(*(part + 1e-5 for part in found))) is None
    assert "2 people and the other 1" in disagreement(found, Found(*(part[:1] for part in found)))
    assert "nothing to compare" in disagreement(*[Found(*(part[:0] for part in found))] * 2)
    for name, part in found._asdict().items():
        for change in (0.1, float("nan")):
            assert name in disagreement(found, found._replace(**{name: part + change}))


@pytest.mark.parametrize("shape", [(1080, 1920), (1920, 1080), (576, 720)])
def test_the_authors_program_gets_the_pixels_that_ours_does(shape):
    frame = np.random.default_rng(0).random((*shape, 3), np.float32)
    theirs, _ = resized_as_ours((1500, 900), torch.from_numpy(frame).permute(2, 0, 1), None)
    ours = torch.from_numpy(mmcv.imrescale(frame, (1500, 900))).permute(2, 0, 1)
    torch.testing.assert_close(theirs, ours, atol=1e-3, rtol=0)
