"""The stripes, their whitening, and the head that scores a box by its fit."""

import pytest
import torch
from torch.nn import functional

from seas_mm import InputError
from seas_mm.models import StripeBranch
from seas_mm.models.layers.whitening import RunningWhitening
from seas_mm.models.roi_heads.sampler import Samples
from tests.builders import STRIPED, batch, tiny_model


def test_whitening_plays_down_what_changes_within_a_person():
    torch.manual_seed(0)
    people, spread = torch.randn(30, 8) + 5, torch.tensor([6.0, 6] + [0.1] * 6)
    turn = torch.linalg.qr(torch.randn(8, 8)).Q
    first, second = ((people + spread * torch.randn(30, 8) @ turn) for _ in range(2))

    def found(transform):
        a, b = (functional.normalize(transform(x)) for x in (first, second))
        return ((a @ b.T).argmax(1) == torch.arange(30)).float().mean()

    whitening = RunningWhitening(8, shrinkage=0.02)
    for _ in range(20):
        noise = spread * torch.randn(30, 8) @ turn
        whitening.update(people + noise, noise)
    assert found(lambda x: x - x.mean(0)) < 0.4 and found(whitening) > 0.75


def test_only_a_known_person_seen_before_gives_a_change():
    branch, maps = StripeBranch([4], [2]), [torch.randn(1, 4, 24, 40)]
    branch.memory.reset(3)
    scatter = branch.stages[0].whitening.scatter
    for identities, changes in (([2, -1], False), ([-1, 1], False), ([], False), ([2], True)):
        branch.observe(maps, batch(identities)["data_samples"])
        branch.memory.commit()
        assert bool(scatter.any()) == changes
    assert all(buffer.isfinite().all() for buffer in branch.buffers())


def test_stripes_read_their_own_box_and_have_their_share():
    torch.manual_seed(0)
    maps, vectors = torch.randn(1, 4, 24, 40), torch.eye(2)
    maps[:, :, 4:20, 22:30] = maps[:, :, 2:18, 3:11]
    boxes = [torch.tensor([[14.0, 10, 42, 70], [90, 18, 118, 78]])]
    first, second = StripeBranch([4], [3], share=0.7)(vectors, [maps], boxes)
    torch.testing.assert_close(torch.stack([first @ second, first.norm()]), torch.tensor([0.7, 1]))


@pytest.mark.parametrize("threshold", [0.0, 1.0])
@torch.no_grad()
def test_a_query_gets_the_vector_of_a_detection_in_its_place(threshold):
    model = tiny_model(STRIPED | {"model.detection_head.score_thr": threshold}).eval()
    found = model.test_step(batch([], []))[1].pred_instances
    assert (
        found.embeddings.shape == (len(found), model.embed_dims) and bool(len(found)) != threshold
    )
    data = batch([], [])
    data["data_samples"][1].set_metainfo(dict(query_boxes=found.bboxes))
    torch.testing.assert_close(model.test_step(data)[1].pred_queries.embeddings, found.embeddings)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [(dict(channels=[12, 9]), "has 9 for stage 2"), (dict(counts=[5, 2]), "must divide")],
)
def test_wrong_settings_are_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        stripes = {"model.stripes": STRIPED["model.stripes"] | settings}
        tiny_model(STRIPED | stripes).eval().test_step(batch([]))


def test_a_box_is_to_score_by_its_fit_once_moved():
    head = tiny_model(STRIPED).detection_head
    person = torch.tensor([[0.0, 0, 40, 100]] * 3)
    moved = torch.tensor([[0.0, 0, 40, 95], [0, 0, 40, 55], [0, 0, 40, 25], [90, 0, 99, 20]])
    samples = [Samples(torch.zeros(4, 4), torch.tensor([0, 0, 0, -2]), person)]
    logits = torch.zeros(4, 2, requires_grad=True)
    head.score_loss(logits, [moved], samples, torch.tensor(1.0)).backward()
    torch.testing.assert_close(0.5 - logits.grad[:, 0], torch.tensor([1, 0.5, 0, 0]))
