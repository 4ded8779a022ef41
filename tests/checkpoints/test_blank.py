import torch
from torch import nn

from seas_mm.checkpoints.blank import BlankWeights
from seas_mm.checkpoints.fit import check_fit


def test_only_parameters_go_undrawn():
    before = torch.get_rng_state()
    with BlankWeights():
        layers = nn.Sequential(nn.Conv2d(3, 4, 3), nn.MultiheadAttention(8, 2), nn.Embedding(5, 4))
        nn.init.trunc_normal_(layers[0].weight)
        assert torch.equal(torch.get_rng_state(), before)
        assert nn.init.normal_(torch.zeros(5)).all() and nn.LayerNorm(4).weight.all()
    assert not layers[0].weight.any() and layers[0].weight.requires_grad
    assert nn.Linear(3, 3).weight.all()


def test_finite_weights_fit_though_their_sum_overflows():
    weights = {"a": torch.full((9,), 6e4, dtype=torch.float16)}
    assert not weights["a"].sum().isfinite()
    check_fit(weights, weights, "a.pth")
