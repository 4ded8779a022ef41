"""Run the SEAS authors' program (github.com/whbdmu/SEAS) from a checkout, with our weights."""

import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from mmcv import rescale_size
from torch import Tensor
from torch.nn import functional
from torchvision.models.convnext import CNBlockConfig, ConvNeXt

from seas_mm.checkpoints.authors import translate


def build_peer(checkout: Path, ours: Any, config: Any, scale: tuple[int, int]) -> Any:
    """Return their model with the backbone, sizes, samples and weights of ours. Needs yacs."""
    sys.path.insert(0, str(checkout))
    stages = [*ours.backbone.stages, ours.detection_head.conv5]
    widths = [len(stage.blocks[0].gamma) for stage in stages]
    layout = [
        CNBlockConfig(width, following, len(stage.blocks))
        for width, following, stage in zip(widths, [*widths[1:], None], stages, strict=True)
    ]
    backbones = vars(import_module("models.backbones.convnext"))
    backbones["_make_model"] = lambda: ConvNeXt(layout, config.backbone.drop_path_rate)
    backbones["_get_weights"] = dict  # no download
    parts = vars(import_module("models.seas"))
    hidden, _, out = (layer[0].out_channels for layer in ours.reid_head.head.extractor)
    widths_of_noise = {"hidden_channels": hidden, "out_channels": out}
    parts["TripleConvHead"] = partial(parts["TripleConvHead"], **widths_of_noise)
    theirs = parts["SEAS"](_settings(config, scale, len(ours.reid_head.memory.table)))
    for index in range(1, 2 * config.backbone.get("frozen_stages", 0)):
        theirs.backbone.features[str(index)].requires_grad_(False)
    _copy_weights(ours, theirs)
    theirs.transform.resize = partial(resized_as_ours, scale)
    return theirs


def resized_as_ours(scale: tuple[int, int], image: Tensor, target: Any) -> tuple[Tensor, Any]:
    """Resize as they do, but round the size as mmcv does: 1080p to 844 rows, and not to 843.

    That row alone changes a third of the proposals, and whom a briefly fitted detector finds.
    """
    width, height = rescale_size((image.shape[2], image.shape[1]), scale)
    return functional.interpolate(image[None], (height, width), mode="bilinear")[0], target


def _settings(config: Any, scale: tuple[int, int], identities: int) -> Any:
    anchors, box, reid = config.rpn_head.anchor_generator, config.detection_head, config.reid_head
    values = {
        "TRANSFORM.MAX_SIZE": max(scale),
        "TRANSFORM.MIN_SIZE": min(scale),
        "RPN.ANCHOR_SIZE": (tuple(16 * size for size in anchors.scales),),
        "RPN.ANCHOR_RATIO": (tuple(anchors.ratios),),
        "RPN.PRE_NMS_TOPN_TRAIN": config.train_cfg.rpn_proposal.nms_pre,
        "RPN.POST_NMS_TOPN_TRAIN": config.train_cfg.rpn_proposal.max_per_img,
        "DETECTION.FEAT_MAP_SIZE": box.roi_align.size,
        "DETECTION.SAMPLE.BATCH_SIZE": box.sampler.num,
        "REID.FEAT_MAP_SIZE": reid.roi_align.size,
        "REID.SAMPLE.BATCH_SIZE": reid.sampler.num,
        "REID.DIM_IDENTITY": reid.embed_dims,
        "REID.DENOISER_CA.PD_DIM_FFN": reid.head.get("ffn_channels", 2048),
        "LOSS_WEIGHT.PROPOSAL_REG": box.loss_bbox.loss_weight,
        "REID.LOSS.LUT_SIZE": identities,
        "REID.LOSS.CQ_SIZE": reid.memory.queue_size,
        "REID.LOSS.MARGIN": reid.loss_boim.margin,
    }
    settings = import_module("defaults").get_default_cfg()
    settings.MODEL.merge_from_list([part for pair in values.items() for part in pair])
    return settings


def _copy_weights(ours: Any, theirs: Any) -> None:
    # Translating yields views of their tensors, but for the classifier, whose classes it swaps.
    weights = ours.state_dict()
    for name, view in translate(theirs.state_dict(), ours.backbone).items():
        view.copy_(weights[name])
    with torch.no_grad():
        for name, weight in theirs.detection_roi_heads.box_predictor.classifier.named_parameters():
            weight.copy_(weights[f"detection_head.classifier.{name}"].flip(0))
