import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmdet.structures import DetDataSample
from mmdet.structures.bbox import bbox_overlaps
from mmengine.structures import InstanceData

from seas_mm.checkpoints.checkpoint import build_model
from seas_mm.configs import load_config
from seas_mm.models.rpn import rpn_losses
from tests.builders import NARROW_CONVNEXT

PERSON, CROWD = [300.0, 200, 340, 320], [100.0, 50, 600, 500]
boxes = st.tuples(*[st.integers(0, 400)] * 2, *[st.integers(8, 300)] * 2).map(
    lambda box: [box[0], box[1], box[0] + box[2], box[1] + box[3]]
)


@pytest.fixture(scope="module")
def model():
    options = {"model.backbone": NARROW_CONVNEXT}
    return build_model(load_config("seas_convnext_prw.py", options).model)


def instances(rows):
    bboxes = torch.tensor(rows, dtype=torch.float32).reshape(-1, 4)
    return InstanceData(bboxes=bboxes, labels=torch.arange(len(rows)))


def anchors_and_matches(model, people, ignored):
    (anchors,) = model.rpn_head.prior_generator.grid_priors([(45, 45)], device="cpu")
    real = torch.ones(1, len(anchors), dtype=torch.bool)
    (matches,) = model.rpn_head.assigner.assign_batch(
        anchors[None], real, [instances(people)], [instances(ignored)]
    )
    return anchors, matches


def test_a_person_in_a_crowd_keeps_their_anchors(model):
    anchors, alone = anchors_and_matches(model, [PERSON], [])
    _, in_crowd = anchors_and_matches(model, [PERSON], [CROWD])
    assert torch.equal(in_crowd > 0, alone > 0) and 0 < (alone > 0).sum() < 10
    cover = bbox_overlaps(anchors, torch.tensor([CROWD]), mode="iof")[:, 0]
    assert (in_crowd[cover > 0.5] != 0).all() and (in_crowd[cover == 0] == 0).all()


@given(st.lists(boxes, max_size=3), st.lists(boxes, min_size=1, max_size=3))
def test_regions_add_no_positive_and_their_people_are_never_background(model, people, ignored):
    _, without = anchors_and_matches(model, people, [])
    _, as_people = anchors_and_matches(model, ignored, [])
    _, matches = anchors_and_matches(model, people, ignored)
    assert torch.equal(matches[matches > 0], without[matches > 0])
    assert (matches[as_people != 0] != 0).all()
    assert (matches > 0).any() == bool(people)


def test_the_rpn_trains_on_no_anchor_of_an_ignored_person(model):
    anchors, matches = anchors_and_matches(model, [], [PERSON])
    on_them = bbox_overlaps(anchors, torch.tensor([PERSON]))[:, 0] > 0.3
    model.rpn_head.sampler.num = len(anchors)
    scene = DetDataSample(gt_instances=instances([]), ignored_instances=instances([PERSON]))
    scene.set_metainfo(dict(img_shape=(720, 720), pad_shape=(720, 720)))
    logits = torch.zeros(1, 15, 45, 45, requires_grad=True)
    losses = rpn_losses(model.rpn_head, [[logits], [torch.zeros(1, 60, 45, 45)]], [scene])
    losses["loss_rpn_cls"].backward()
    trained = logits.grad.permute(0, 2, 3, 1).flatten() != 0
    assert on_them.any() and not trained[on_them].any()
    assert trained.sum() == (matches == 0).sum() > 0


def test_a_box_on_an_ignored_neighbour_does_not_take_a_persons_identity(model):
    neighbour, close = [310.0, 200, 350, 320], [301.0, 200, 341, 320]
    scene = DetDataSample(
        gt_instances=instances([PERSON]), ignored_instances=instances([neighbour])
    )
    far = [[0.0, 0, 20, 20 + n] for n in range(5)]
    (drawn,) = model.detection_head.sampler([torch.tensor([neighbour, close, *far])], [scene])
    assert sorted(drawn.boxes[drawn.identities == 0].tolist()) == [PERSON, close]
    assert neighbour not in drawn.boxes.tolist()
