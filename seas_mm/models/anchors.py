"""The RPN's anchors."""

from mmdet.models.task_modules import AnchorGenerator
from mmdet.registry import TASK_UTILS
from torch import Tensor


@TASK_UTILS.register_module()
class RoundedAnchorGenerator(AnchorGenerator):
    """Anchors with corners on whole pixels, which the authors' weights were trained with."""

    def gen_base_anchors(self) -> list[Tensor]:
        return [anchors.round() for anchors in super().gen_base_anchors()]
