"""OIM, NAE and SeqNet, from the parts of SEAS."""

import torch
from mmdet.registry import MODELS
from mmdet.structures import SampleList
from mmengine.structures import InstanceData
from torch import Tensor

from seas_mm.models.detector import SEAS
from seas_mm.models.roi_heads.boxes import detections


@MODELS.register_module()
class JointSearch(SEAS):
    """A detector whose ``reid_head``, a ``JointHead``, has the last word on the boxes.

    Without a ``detection_head`` it works on the RPN's proposals, as in OIM and NAE. With one it
    works on that head's boxes and keeps their scores, as in SeqNet.
    """

    needs_detection_head = False

    def head_losses(
        self, scene_maps: Tensor, proposals: list[Tensor], scenes: SampleList
    ) -> dict[str, Tensor]:
        losses: dict[str, Tensor] = {}
        if self.detection_head is not None:
            losses, proposals = self.detection_head.loss_and_refine(scene_maps, proposals, scenes)
        return losses | self.reid_head.loss(scene_maps, proposals, scenes)

    def detect(self, scene_maps: Tensor, scenes: SampleList) -> list[InstanceData]:
        boxes, scores = self.propose(scene_maps, scenes), None
        if self.detection_head is not None:
            first = self.detection_head.predict(scene_maps, boxes, scenes)
            boxes, scores = [own.bboxes for own in first], torch.cat([own.scores for own in first])
        found = self.reid_head.detect(scene_maps, boxes, scores, [s.img_shape for s in scenes])
        return [detections(*placed, embeddings=vectors) for *placed, vectors in found]
