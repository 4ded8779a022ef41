"""SEAS: detect people in a scene and give each an identity vector."""

import logging
from collections import defaultdict
from copy import deepcopy
from typing import Any

import torch
from mmdet.models import BaseDetector
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample, SampleList
from mmengine.config import ConfigDict
from mmengine.logging import print_log
from mmengine.model import initialize
from mmengine.structures import InstanceData
from torch import Tensor, nn

from seas_mm.compat.strided_conv import guard_strided_convolutions
from seas_mm.errors import InputError
from seas_mm.models.assigner import IgnoringAssigner
from seas_mm.models.backbones.base import Stage
from seas_mm.models.backbones.libraries import build_backbone
from seas_mm.models.backbones.spelling import without_source
from seas_mm.models.layers.precision import full_precision, widen
from seas_mm.models.roi_heads.boxes import detections
from seas_mm.models.rpn import Outputs, rpn_losses, rpn_proposals

_IMAGENET = {"mean": [123.675, 116.28, 103.53], "std": [58.395, 57.12, 57.375]}


@MODELS.register_module()
class SEAS(BaseDetector):
    """Scene-Adaptive Person Search (Jiang et al., IJCAI 2024).

    In training, ``gt_instances.labels`` hold identities: a row of the OIM table, or -1 for an
    unlabelled person. So every MMDetection transform keeps them beside their boxes.

    The heads' widths follow the backbone.

    Args:
        train_cfg: ``rpn`` (its assigner and sampler) and ``rpn_proposal``.
        test_cfg: ``rpn``, and ``use_true_boxes`` to embed each image's ``true_boxes`` in place
            of detections.
        pretrained: the source of the backbone's and both Conv5 copies' first weights, or True for
            a timm model's published ones. A source in the backbone's own config comes first.
        with_cp: recompute the backbone's and Conv5's blocks in the backward pass, to save memory.
        stripes: a ``StripeBranch``, which lengthens the identity vectors.
    """

    needs_detection_head = True

    def __init__(
        self,
        backbone: dict,
        rpn_head: dict,
        detection_head: dict | None,
        reid_head: dict,
        train_cfg: dict,
        test_cfg: dict,
        data_preprocessor: dict | None = None,
        pretrained: str | bool | None = None,
        with_cp: bool = False,
        stripes: dict | None = None,
    ) -> None:
        if detection_head is None and self.needs_detection_head:
            raise InputError("SEAS needs a detection_head; JointSearch can do without")
        backbone, own_source = without_source(backbone)
        network = build_backbone(backbone)
        given = data_preprocessor or {}
        is_imagenet = all(list(given.get(key) or ()) == value for key, value in _IMAGENET.items())
        if network.pixel_statistics and is_imagenet:
            mean, std = network.pixel_statistics
            data_preprocessor = dict(given, mean=mean, std=std)
        super().__init__(data_preprocessor)
        self.pretrained = own_source.place or pretrained
        self._prefix, self._overruled = own_source.prefix, own_source.place and pretrained
        if self.pretrained is True:
            if not network.published_weights:
                raise InputError("this backbone knows no weights of its own: name their source")
            self.pretrained = network.published_weights
        self.train_cfg = ConfigDict(train_cfg)
        self.test_cfg = ConfigDict(test_cfg)
        self.inference_dtype = torch.float32
        self.backbone = network
        width, conv5_width = self.backbone.out_channels, self.backbone.conv5_channels
        conv5 = self.backbone.take_conv5()
        self.rpn_head = MODELS.build(
            {
                "in_channels": width,
                "feat_channels": width,
                "train_cfg": self.train_cfg.rpn,
                "test_cfg": self.test_cfg.rpn,
                **rpn_head,
            }
        )
        self.rpn_head.assigner = IgnoringAssigner(self.rpn_head.assigner)
        self.detection_head: Any = detection_head and MODELS.build(
            dict(detection_head, conv5=conv5, conv5_channels=conv5_width)
        )
        self.reid_head = MODELS.build(
            dict(reid_head, conv5=deepcopy(conv5), scene_channels=width, conv5_channels=conv5_width)
        )
        self.stripes: Any = stripes and MODELS.build(stripes)
        for module in self.modules():
            if isinstance(module, Stage):
                module.with_cp = with_cp
        guard_strided_convolutions(self)

    @property
    def embed_dims(self) -> int:
        return self.reid_head.embed_dims + (self.stripes.embed_dims if self.stripes else 0)

    def init_weights(self) -> None:
        super().init_weights()
        if self.pretrained:
            if self._overruled:
                message = f"The backbone names its own weights, so {self._overruled} is not used."
                print_log(message, "current", logging.WARNING)
            # The model reads no files: seas_mm.plugin registers the initialiser that does.
            source = dict(source=self.pretrained, prefix=self._prefix)
            initialize(self, dict(type="PretrainedScene", **source))
        elif weights := self.backbone.fresh_weights():
            self.fill_network(weights)

    def network(self) -> nn.Module:
        """Return the backbone joined again with a Conv5, under the names that it was cut with."""
        stages = nn.ModuleList([*self.backbone.stages, self.reid_head.conv5])
        return nn.ModuleDict({"stem": self.backbone.stem, "stages": stages})

    def fill_network(self, weights: dict[str, Tensor]) -> None:
        """Load the backbone and every copy of Conv5."""
        self.network().load_state_dict(weights)
        if self.detection_head is not None:
            self.detection_head.conv5.load_state_dict(self.reid_head.conv5.state_dict())

    def extract_feat(self, batch_inputs: Tensor) -> Tensor:
        """Return the scene maps, (B, C, H / 16, W / 16)."""
        return self.backbone(batch_inputs)

    def extract_maps(self, batch_inputs: Tensor) -> list[Tensor]:
        """Return the earlier maps that the stripes read, if any, and then the scene maps."""
        if self.stripes:
            return self.backbone.stage_maps(batch_inputs)
        return [self.extract_feat(batch_inputs)]

    def with_stripes(self, vectors: Tensor, maps: list[Tensor], boxes: list[Tensor]) -> Tensor:
        """Turn the head's vectors of each image's boxes into the model's."""
        return self.stripes(vectors, maps, boxes) if self.stripes else vectors

    def _forward(self, batch_inputs: Tensor, batch_data_samples: SampleList) -> tuple[Tensor, ...]:
        scene_maps = self.extract_feat(batch_inputs)
        proposals = self.propose(scene_maps, batch_data_samples)
        return self.reid_head(scene_maps, proposals)

    def loss(self, batch_inputs: Tensor, batch_data_samples: SampleList) -> dict[str, Tensor]:
        """Return the losses, under the same keys whatever the scenes hold."""
        scenes = batch_data_samples
        maps = self.extract_maps(batch_inputs)
        scene_maps = maps[-1]
        if self.stripes and self.training:
            self.stripes.observe(maps, scenes)
        outputs = self.rpn_outputs(scene_maps)
        with full_precision(scene_maps):
            losses = rpn_losses(self.rpn_head, outputs, scenes)
        proposals = self._proposals(outputs, scenes, self.train_cfg.rpn_proposal)
        return losses | self.head_losses(scene_maps, proposals, scenes)

    def head_losses(
        self, scene_maps: Tensor, proposals: list[Tensor], scenes: SampleList
    ) -> dict[str, Tensor]:
        """Return the losses of all that follows the RPN."""
        losses, refined = self.detection_head.loss_and_refine(scene_maps, proposals, scenes)
        candidates = [torch.cat(pair) for pair in zip(refined, proposals, strict=True)]
        return losses | self.reid_head.loss(scene_maps, candidates, scenes)

    def rpn_outputs(self, scene_maps: Tensor) -> Outputs:
        """Return the RPN's logits and deltas, computed in at least float32."""
        # Half precision ties the scores of neighbouring anchors, and NMS then keeps other boxes.
        with full_precision(scene_maps):
            return list(self.rpn_head((widen(scene_maps),)))

    def propose(self, scene_maps: Tensor, scenes: SampleList) -> list[Tensor]:
        """Return each image's proposals, best first."""
        return self._proposals(self.rpn_outputs(scene_maps), scenes, self.test_cfg.rpn)

    def _proposals(
        self, outputs: Outputs, scenes: SampleList, settings: ConfigDict
    ) -> list[Tensor]:
        with torch.no_grad(), full_precision(outputs[0][0]):
            return rpn_proposals(self.rpn_head, outputs, scenes, settings)

    def predict(
        self, batch_inputs: Tensor, batch_data_samples: SampleList, rescale: bool = True
    ) -> SampleList:
        """Set each sample's ``pred_instances``: bboxes, scores, labels and embeddings.

        A sample with ``query_boxes`` in its metainfo, in the original's pixels, also gets
        ``pred_queries.embeddings``. One with ``detect=False`` gets no detections.
        """
        # Padding reaches the backbone and the noise map, so only equal paddings run together.
        groups = defaultdict(list)
        for index, scene in enumerate(batch_data_samples):
            groups[tuple(scene.get("pad_shape", batch_inputs.shape[2:]))].append(index)
        for (height, width), indices in groups.items():
            images = batch_inputs[indices, :, :height, :width]
            scenes = [batch_data_samples[index] for index in indices]
            if self.inference_dtype == torch.float32:
                self._predict_together(images, scenes, rescale)
            else:
                with torch.autocast(images.device.type, self.inference_dtype):
                    self._predict_together(images, scenes, rescale)
        return batch_data_samples

    def detect(self, scene_maps: Tensor, scenes: SampleList) -> list[InstanceData]:
        """Return each image's people in the input's pixels, with ``embeddings`` or without."""
        return self.detection_head.predict(scene_maps, self.propose(scene_maps, scenes), scenes)

    def _predict_together(self, images: Tensor, scenes: SampleList, rescale: bool) -> None:
        maps = self.extract_maps(images)
        scene_maps = maps[-1]
        use_true_boxes = bool(self.test_cfg.get("use_true_boxes"))
        if any(scene.get("detect", True) for scene in scenes) and not use_true_boxes:
            people = self.detect(scene_maps, scenes)
        else:
            given = [_given_boxes(scene, "true_boxes", images) for scene in scenes]
            people = [detections(boxes, boxes.new_ones(len(boxes))) for boxes in given]
        asked = [_given_boxes(scene, "query_boxes", images) for scene in scenes]
        vectors = self._embed(maps, people, asked)
        for scene, found, rows in zip(scenes, people, vectors, strict=True):
            found.embeddings = rows[: len(found)]
            if rescale:
                found.bboxes = found.bboxes / _scale(scene, images)
            scene.pred_instances = found
            scene.set_metainfo({"used_true_boxes": use_true_boxes})
            if "query_boxes" in scene:
                scene.pred_queries = InstanceData(embeddings=rows[len(found) :])

    def _embed(
        self, maps: list[Tensor], people: list[InstanceData], asked: list[Tensor]
    ) -> tuple[Tensor, ...]:
        """Return each image's vectors: those of its people, then those of its queries."""
        boxes = [torch.cat([found.bboxes, own]) for found, own in zip(people, asked, strict=True)]
        if "embeddings" in people[0]:
            queries = zip(people, self.reid_head.predict(maps[-1], asked), strict=True)
            vectors = [part for found, own in queries for part in (found.embeddings, own)]
        else:
            vectors = self.reid_head.predict(maps[-1], boxes)
        return self.with_stripes(torch.cat(vectors), maps, boxes).split([len(b) for b in boxes])


def _scale(scene: DetDataSample, like: Tensor) -> Tensor:
    return _sent(scene.get("scale_factor", (1.0, 1.0)), like).repeat(2)


def _given_boxes(scene: DetDataSample, key: str, like: Tensor) -> Tensor:
    return _sent(scene.get(key, []), like).reshape(-1, 4) * _scale(scene, like)


def _sent(values: Any, like: Tensor) -> Tensor:
    """Copy numbers to the device, without waiting for the work that a GPU has yet to do."""
    return torch.as_tensor(values, dtype=torch.float32).to(like.device, non_blocking=like.is_cuda)
