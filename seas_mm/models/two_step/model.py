"""The model that joins the two steps."""

from collections import defaultdict
from typing import NoReturn

import numpy as np
import torch
from mmdet.models import BaseDetector
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample, SampleList
from mmengine.config import ConfigDict
from mmengine.model import initialize
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.ops import nms

from seas_mm.errors import InputError
from seas_mm.models.two_step.openvino_steps import OpenVINODetector
from seas_mm.openvino_models.detector import Thresholds

_DEFAULTS = dict(person_label=0, score_thr=0.5, nms_iou=0.6, min_height=32, use_true_boxes=False)


@MODELS.register_module()
class TwoStep(BaseDetector):
    """Finds people with an MMDetection detector, and embeds their crops. It is not trained here.

    Crops are cut from the picture at its full size, which the transform ``KeepPixels`` hands on.

    Args:
        detector: an MMDetection model or an ``OpenVINODetector``.
            A higher ``score_thr`` in its own ``test_cfg`` counts.
        embedder: a ``CropEmbedder``.
        test_cfg: ``person_label``, the detector's class of people; ``score_thr``; ``nms_iou``;
            ``min_height``, in the pixels that the detector sees; and ``use_true_boxes``.
        pretrained: the sources of the ``detector``'s and the ``embedder``'s weights.
    """

    def __init__(
        self,
        detector: dict,
        embedder: dict,
        test_cfg: dict | None = None,
        pretrained: dict | None = None,
    ) -> None:
        super().__init__()
        _check_keys("pretrained", pretrained or {}, ["detector", "embedder"])
        _check_keys("test_cfg", test_cfg or {}, list(_DEFAULTS))
        self.pretrained = pretrained or {}
        self.test_cfg = ConfigDict(_DEFAULTS | (test_cfg or {}))
        own_threshold = (detector.get("test_cfg") or {}).get("score_thr", 0)
        self._threshold = max(self.test_cfg.score_thr, own_threshold)
        self.embedder = MODELS.build(embedder)
        self.detector = MODELS.build(detector)
        if isinstance(self.detector, OpenVINODetector):
            self.detector.thresholds = Thresholds(*map(self.test_cfg.get, Thresholds._fields))
        self.data_preprocessor = self.detector.data_preprocessor

    @property
    def embed_dims(self) -> int:
        return self.embedder.embed_dims

    def init_weights(self) -> None:
        # The model reads no files: seas_mm.plugin registers the initialiser that does.
        initialize(self, dict(type="PretrainedSteps", **self.pretrained))

    def extract_feat(self, batch_inputs: Tensor) -> tuple[Tensor, ...]:
        return self.detector.extract_feat(batch_inputs)

    def _forward(self, batch_inputs: Tensor, batch_data_samples: SampleList) -> tuple:
        return self.detector(batch_inputs, batch_data_samples, mode="tensor")

    def loss(self, batch_inputs: Tensor, batch_data_samples: SampleList) -> NoReturn:
        raise InputError("a two-step model has no loss; train its two parts on their own")

    def predict(self, batch_inputs: Tensor, batch_data_samples: SampleList) -> SampleList:
        """Fill in the samples as ``SEAS.predict`` does."""
        if not all("pixels" in scene for scene in batch_data_samples):
            raise InputError(
                "a two-step model needs KeepPixels in its test pipeline, before Resize"
            )
        detected = self._detect(batch_inputs, batch_data_samples)
        for number, scene in enumerate(batch_data_samples):
            pixels = scene.pop("pixels")
            found = detected[number] if number in detected else _given(scene, batch_inputs)
            found.embeddings = self.embedder.embed(pixels, found.bboxes.cpu().numpy())
            scene.pred_instances = found
            scene.set_metainfo({"used_true_boxes": bool(self.test_cfg.use_true_boxes)})
            if "query_boxes" in scene:
                boxes = np.reshape(scene.query_boxes, (-1, 4))
                scene.pred_queries = InstanceData(embeddings=self.embedder.embed(pixels, boxes))
        return batch_data_samples

    def _detect(self, images: Tensor, scenes: SampleList) -> dict[int, InstanceData]:
        # Padding changes what a detector finds, so only equal paddings run together.
        groups = defaultdict(list)
        for number, scene in enumerate(scenes):
            if scene.get("detect", True) and not self.test_cfg.use_true_boxes:
                groups[tuple(scene.pad_shape)].append(number)
        detected: dict[int, InstanceData] = {}
        for (height, width), numbers in groups.items():
            samples = [scenes[number] for number in numbers]
            for sample in samples:
                sample.set_metainfo({"batch_input_shape": (height, width)})
                if "scale_factor" not in sample:
                    sample.set_metainfo({"scale_factor": (1.0, 1.0)})
            found = self.detector.predict(images[numbers, :, :height, :width], samples)
            detected.update(zip(numbers, map(self._people, found), strict=True))
        return detected

    def _people(self, scene: DetDataSample) -> InstanceData:
        found, settings = scene.pred_instances, self.test_cfg
        if isinstance(self.detector, OpenVINODetector):  # it has applied them, tile by tile
            return found
        height, width = scene.ori_shape
        boxes = found.bboxes.clamp(min=0).minimum(found.bboxes.new_tensor([width, height] * 2))
        sides = boxes[:, 2:] - boxes[:, :2]
        kept = (found.labels == settings.person_label) & (found.scores >= self._threshold)
        kept &= (sides[:, 0] >= 1) & (sides[:, 1] * scene.scale_factor[1] >= settings.min_height)
        boxes, scores = boxes[kept], found.scores[kept]
        best = nms(boxes, scores, settings.nms_iou)
        return InstanceData(bboxes=boxes[best], scores=scores[best], labels=torch.zeros_like(best))


def _check_keys(name: str, given: object, known: list[str]) -> None:
    if not isinstance(given, dict) or not given.keys() <= set(known):
        raise InputError(f"model.{name} is {given}; give a dict with some of {', '.join(known)}")


def _given(scene: DetDataSample, like: Tensor) -> InstanceData:
    boxes = scene.get("true_boxes", []) if scene.get("detect", True) else []
    boxes = torch.as_tensor(boxes, dtype=torch.float32, device=like.device).reshape(-1, 4)
    labels = boxes.new_zeros(len(boxes), dtype=torch.long)
    return InstanceData(bboxes=boxes, scores=boxes.new_ones(len(boxes)), labels=labels)
