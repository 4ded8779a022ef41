"""Whole batches give what MMDetection's parts give image by image."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from mmdet.models.task_modules import MaxIoUAssigner
from mmdet.structures import DetDataSample
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torchvision.ops import nms

from seas_mm.models import BalancedSampler, assigner, batches
from seas_mm.models.rpn import rpn_losses, rpn_proposals
from tests.builders import batch, losses_of, tiny_model

# On a coarse grid, many overlaps tie.
box = st.tuples(*[st.integers(0, 12)] * 2, *[st.integers(1, 8)] * 2).map(
    lambda box: [8.0 * box[0], 8.0 * box[1], 8.0 * (box[0] + box[2]), 8.0 * (box[1] + box[3])]
)


def boxes(most):
    return st.lists(box, max_size=most).map(lambda rows: torch.tensor(rows).reshape(-1, 4))


def instances(bboxes):
    return InstanceData(bboxes=bboxes, labels=torch.arange(len(bboxes)))


def scene(people, ignored, shape=(96, 160)):
    sample = DetDataSample(gt_instances=instances(people), ignored_instances=instances(ignored))
    sample.set_metainfo(dict(img_shape=(shape[0] - 5, shape[1] - 9), pad_shape=shape))
    return sample


@pytest.fixture(scope="module")
def rpn():
    return tiny_model({"model.train_cfg.rpn.sampler.num": 1000}).rpn_head


def rpn_outputs(images):
    torch.manual_seed(images)
    return [[torch.randn(images, width, 6, 10, requires_grad=True)] for width in (3, 12)]


@given(
    st.lists(st.tuples(boxes(12), boxes(3), boxes(2)), min_size=1, max_size=4),
    st.fixed_dictionaries(
        dict(
            neg_iou_thr=st.sampled_from([0.3, 0.5, (0.1, 0.3)]),
            min_pos_iou=st.sampled_from([0.0, 0.2]),
            match_low_quality=st.booleans(),
            ignore_iof_thr=st.sampled_from([-1, 0.5]),
        )
    ),
    st.sampled_from([1, 100, 10**6]),
)
def test_assignment(images, options, overlaps_at_once):
    matcher = assigner.IgnoringAssigner(MaxIoUAssigner(0.5, **options))
    candidates, people, ignored = zip(*images, strict=True)
    people, ignored = [list(map(instances, part)) for part in (people, ignored)]
    padded, real = batches.padded(candidates)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(assigner, "_OVERLAPS_AT_ONCE", overlaps_at_once)
        matches = matcher.assign_batch(padded, real, people, ignored)
    assert (matches[~real] == -1).all()
    for found, own, *truth in zip(matches, candidates, people, ignored, strict=True):
        wanted = matcher.assign(InstanceData(priors=own), *truth).gt_inds
        assert torch.equal(found[: len(own)], wanted)


@given(st.lists(st.tuples(boxes(12), boxes(3)), min_size=1, max_size=4), st.booleans())
def test_sampling_keeps_its_quotas(images, fill):
    rule = dict(pos_iou_thr=0.5, neg_iou_thr=0.3, match_low_quality=False)
    sampler = BalancedSampler(dict(type="MaxIoUAssigner", **rule), num=6, fill=fill)
    scenes = [scene(people, people[:0]) for _, people in images]
    samples = sampler([candidates for candidates, _ in images], scenes)
    for (candidates, people), drawn in zip(images, samples, strict=True):
        matches = MaxIoUAssigner(**rule).assign(InstanceData(priors=candidates), instances(people))
        background = candidates[matches.gt_inds == 0].tolist()
        positives = min(3, len(people) + int((matches.gt_inds > 0).sum()))
        positives = positives if fill else min(positives, len(background))
        negatives = min(6 - positives, len(background)) if fill else positives
        assert (drawn.identities >= 0).tolist() == [True] * positives + [False] * negatives
        assert torch.equal(drawn.true_boxes, people[drawn.identities[:positives]])
        overlaps = assigner.bbox_overlaps(drawn.boxes[:positives], drawn.true_boxes, "iou", True)
        assert (overlaps >= 0.5).all()
        for row in drawn.boxes[positives:].tolist():
            background.remove(row)


def test_sampling_favours_no_box():
    torch.manual_seed(0)
    rule = dict(type="MaxIoUAssigner", pos_iou_thr=0.5, neg_iou_thr=0.5, match_low_quality=False)
    far = torch.tensor([[50.0 + n, 0, 90, 20] for n in range(4)])
    scenes = [scene(torch.tensor([[0.0, 0, 9, 9]]), far[:0])] * 400
    drawn = torch.stack([s.boxes[1, 0] for s in BalancedSampler(rule)([far] * 400, scenes)])
    assert all(70 < (drawn == left).sum() < 130 for left in far[:, 0])


@given(st.lists(boxes(15), min_size=1, max_size=7), st.integers(1, 4), st.integers(0, 99))
def test_suppression(images, max_calls, seed):
    torch.manual_seed(seed)
    joined, counts = torch.cat(images) - 30, list(map(len, images))
    scores, valid = torch.randint(5, (len(joined),)) / 4, torch.rand(len(joined)) < 0.8
    joined[~valid] = torch.nan
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "_BOXES_A_CALL", 20)
        kept = batches.suppress(joined, scores, valid, counts, 0.41, 4, max_calls)
    for found, rows in zip(kept, torch.arange(len(joined)).split(counts), strict=True):
        rows = rows[valid[rows]]
        assert torch.equal(found, rows[nms(joined[rows], scores[rows], 0.41)[:4]])


@settings(max_examples=30)
@given(st.lists(st.tuples(boxes(3), boxes(1), st.booleans()), min_size=1, max_size=3))
def test_the_rpns_losses_and_gradients(rpn, images):
    scenes = [scene(*truth, (64, 128) if small else (96, 160)) for *truth, small in images]
    outputs = rpn_outputs(len(scenes))
    ours = rpn_losses(rpn, outputs, scenes)
    people = [InstanceData(bboxes=own, labels=torch.zeros(len(own)).long()) for own, *_ in images]
    metas, ignored = [s.metainfo for s in scenes], [s.ignored_instances for s in scenes]
    theirs = rpn.loss_by_feat(*outputs, people, metas, ignored)
    # MMDetection's divisor counts a sample of each kind even in an image that has none.
    drawn = rpn._raw_positive_infos["sampling_results"]
    factor = sum(d.avg_factor for d in drawn) / sum(
        len(d.pos_inds) + len(d.neg_inds) for d in drawn
    )
    theirs = {name: loss * factor for name, (loss,) in theirs.items()}
    torch.testing.assert_close(ours, theirs)
    inputs = [level for (level,) in outputs]
    torch.testing.assert_close(
        *(torch.autograd.grad(sum(x.values()), inputs) for x in (ours, theirs))
    )


@pytest.mark.parametrize("people", [1, 30])
def test_the_rpn_draws_its_number_of_anchors_and_at_most_half_on_people(people):
    rpn, outputs = tiny_model({"model.train_cfg.rpn.sampler.num": 8}).rpn_head, rpn_outputs(2)
    crowd = torch.tensor([[3.0 * n, 10, 3 * n + 20, 70] for n in range(people)])
    losses = rpn_losses(rpn, outputs, [scene(crowd, crowd[:0]), scene(crowd[:0], crowd[:0])])
    (pull,) = torch.autograd.grad(losses["loss_rpn_cls"], outputs[0])
    assert (pull != 0).sum((1, 2, 3)).tolist() == [8, 8]
    assert 1 <= (pull[0] < 0).sum() <= 4 and not (pull[1] < 0).any()
    assert people == 1 or (pull[0] < 0).sum() == 4


@pytest.mark.parametrize("images", [1, 5])
@pytest.mark.parametrize("more", [{}, dict(score_threshold=0.7), dict(max_num=3)])
@torch.no_grad()
def test_proposals(rpn, images, more):
    none, outputs = torch.zeros(0, 4), rpn_outputs(images)
    scenes = [scene(none, none, (96 - 8 * n, 160)) for n in range(images)]
    rule = dict(type="nms", iou_threshold=0.6, **more)
    config = ConfigDict(nms_pre=100, max_per_img=40, min_bbox_size=6, nms=rule)
    wanted = rpn.predict_by_feat(*outputs, batch_img_metas=[s.metainfo for s in scenes], cfg=config)
    found = rpn_proposals(rpn, outputs, scenes, config)
    assert all(map(len, found))
    torch.testing.assert_close(found, [own.bboxes for own in wanted])


@pytest.mark.parametrize(
    "options",
    [
        {"model.train_cfg.rpn.pos_weight": 9},
        {"model.train_cfg.rpn.sampler.neg_pos_ub": 1},
        {"model.rpn_head.reg_decoded_bbox": True},
    ],
)
def test_other_settings_of_the_rpn_count(options):
    usual, other = (tiny_model(x) for x in ({"model.train_cfg.rpn.sampler.num": 1000}, options))
    other.rpn_head.sampler.num = 1000
    losses = [m.parse_losses(losses_of(m, batch([0, 1], [2])))[1] for m in (usual, other)]
    first, second = (x["loss_rpn_cls"] + x["loss_rpn_bbox"] for x in losses)
    assert second > 1.02 * first
