"""Give an untrained model realistic detections: fit its RPN and box predictor, briefly."""

from pathlib import Path
from typing import Any

import torch
from mmdet.registry import DATASETS
from mmdet.structures.bbox import bbox2roi
from mmengine.dataset import pseudo_collate
from mmengine.logging import MMLogger
from mmengine.registry import init_default_scope
from mmengine.runner import set_random_seed
from mmengine.structures import InstanceData
from torch.nn import functional
from tqdm import tqdm

from seas_mm.backends.swapping import use_twins
from seas_mm.checkpoints.checkpoint import build_model, describe
from seas_mm.checkpoints.files import write_tensors
from seas_mm.configs import load_config
from seas_mm.models.losses.memory import BACKGROUND

CROPS = 96


def fit_detector(config_name: str, data_root: Path, out: Path, device: str) -> None:
    """The pretrained backbone and Conv5 stay frozen, so their features are computed once."""
    init_default_scope("mmdet")
    set_random_seed(0)
    config = load_config(config_name, {"model.detection_head.weight_init": "xavier"}, data_root)
    MMLogger.get_current_instance().setLevel("WARNING")
    model = build_model(config.model)
    model.init_weights()
    use_twins(model.to(device).eval(), training=False)
    settings = config.train_dataloader.dataset
    settings.pipeline.insert(3, dict(type="CropAroundPerson", size=(512, 448)))
    dataset = DATASETS.build(settings)
    crops = []
    for number in tqdm(torch.randperm(len(dataset))[:CROPS].tolist(), "features"):
        data = model.data_preprocessor(pseudo_collate([dataset[number]]), True)
        with torch.no_grad():
            crops.append((model.extract_feat(data["inputs"]), data["data_samples"][0]))
    _fit_rpn(model, crops)
    _fit_predictor(model, crops)
    write_tensors({"seas_mm": describe(config), "state_dict": model.cpu().state_dict()}, out)


def _fit_rpn(model: Any, crops: list[Any]) -> None:
    rpn, steps = model.rpn_head, 6 * len(crops)
    # A real run learns that most things are background; a brief one has to start from that.
    rpn.sampler.num = 4096
    torch.nn.init.constant_(rpn.rpn_cls.bias, -6)
    # The raw scene map's channels differ in size a hundredfold, which a brief fit cannot learn.
    size = torch.stack([x.square().mean((0, 2, 3)) for x, _ in crops]).mean(0).sqrt()[:, None, None]
    size = size.clamp(min=size.median())
    optimiser = torch.optim.Adam(rpn.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-4, steps, pct_start=0.1)
    for step in tqdm(range(steps), "RPN"):
        scene_map, scene = crops[step % len(crops)]
        truth = InstanceData(bboxes=scene.gt_instances.bboxes, labels=scene.gt_instances.labels * 0)
        losses = rpn.loss_by_feat(*model.rpn_outputs(scene_map / size), [truth], [scene.metainfo])
        optimiser.zero_grad()
        model.parse_losses(losses)[0].backward()
        optimiser.step()
        schedule.step()
    rpn.rpn_conv.weight.data /= size


def _fit_predictor(model: Any, crops: list[Any]) -> None:
    head, rows = model.detection_head, []
    head.sampler.num = 24
    with torch.no_grad():
        for scene_map, scene in tqdm(crops, "boxes"):
            proposals = model.propose(scene_map, [scene])[0][:100]
            boxes, identities, truth = head.sampler([proposals], [scene])[0]
            features = head.conv5.pooled(head.roi_align(scene_map, bbox2roi([boxes])))
            rows.append(
                (
                    features,
                    identities != BACKGROUND,
                    head.bbox_coder.encode(boxes[: len(truth)], truth),
                )
            )
    features, people, targets = map(torch.cat, zip(*rows, strict=True))
    mean, spread = features.mean(0), features.std(0) + 1e-3
    standard = (features - mean) / spread
    weight = features.new_zeros(6, features.shape[1], requires_grad=True)
    bias = features.new_zeros(6, requires_grad=True)
    optimiser = torch.optim.Adam([weight, bias], 1e-3)
    for _ in range(500):
        logits, deltas = functional.linear(standard, weight, bias).split([2, 4], dim=1)
        loss = functional.cross_entropy(logits, (~people).long()) + 0.1 * weight.square().sum()
        optimiser.zero_grad()
        (loss + functional.smooth_l1_loss(deltas[people], targets)).backward()
        optimiser.step()
    with torch.no_grad():
        weight, bias = weight / spread, bias - weight @ (mean / spread)
        head.classifier.load_state_dict({"weight": weight[:2], "bias": bias[:2]})
        head.regressor[0].weight.copy_(weight[2:])
        head.regressor[1].bias.copy_(bias[2:])
