"""OpenVINO's networks in the two slots of a ``TwoStep``. They run on the CPU."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from mmdet.registry import MODELS
from mmdet.structures import SampleList
from mmengine.structures import InstanceData
from torch import Tensor

from seas_mm.models.two_step.crop_embedder import CropEmbedder
from seas_mm.models.two_step.held_files import HoldsFiles
from seas_mm.openvino_models.detector import Detector, Thresholds
from seas_mm.openvino_models.reid import CropFormat, Reid
from seas_mm.openvino_models.runtime import Device, Network
from seas_mm.openvino_models.tiles import zoom_for


class HoldsNetwork(HoldsFiles):
    """``source`` is what messages call the network."""

    source = "the OpenVINO network"

    def take_network(self, network: Network) -> None:
        self.source = network.name
        self.take(graph=network.graph, weights=network.weights)

    @property
    def network(self) -> Network:
        return Network(self.source, self.held("graph"), self.held("weights"))


@MODELS.register_module()
class OpenVINODetector(HoldsNetwork):
    """An SSD such as person-detection-0202. It sees the kept pixels, in tiles if they are many."""

    derived = ("runtime",)

    def __init__(self) -> None:
        super().__init__()
        self.hold("graph", "weights")
        self.thresholds, self.place = Thresholds(), Device()
        self.data_preprocessor = MODELS.build(dict(type="DetDataPreprocessor"))

    def allow_rounding(self) -> None:
        self.place = Device(is_exact=False)
        vars(self).pop("runtime", None)

    @cached_property
    def runtime(self) -> Detector:
        return Detector(self.network, self.thresholds, self.place)

    def predict(self, images: Tensor, scenes: SampleList) -> SampleList:
        for scene in scenes:
            is_resized = tuple(scene.img_shape) != tuple(scene.ori_shape)
            zoom = zoom_for(scene.ori_shape, scene.img_shape if is_resized else None)
            boxes, scores = map(torch.from_numpy, self.runtime(scene.pixels, zoom))
            labels = torch.zeros(len(boxes), dtype=torch.long)
            found = InstanceData(bboxes=boxes, scores=scores, labels=labels)
            scene.pred_instances = found.to(images.device)
        return scenes


@MODELS.register_module()
class OpenVINOEmbedder(HoldsNetwork, CropEmbedder):
    """A network from crops to vectors. The defaults suit the re-id models of the Open Model Zoo."""

    derived = "runtime", "embed_dims"

    def __init__(
        self,
        size: Sequence[int] = (256, 128),
        mean: Sequence[float] = (0, 0, 0),
        std: Sequence[float] = (1, 1, 1),
        bgr: bool = True,
    ) -> None:
        super().__init__(size, mean, std, bgr)
        self.hold("graph", "weights")
        self.crops = CropFormat(size, mean, std, bgr)

    @cached_property
    def runtime(self) -> Reid:
        return Reid(self.network, self.crops, Device())

    @cached_property
    def embed_dims(self) -> int:  # type: ignore[override]
        return self.runtime.embed_dims

    def embed(self, pixels: np.ndarray, boxes: np.ndarray) -> Tensor:
        return torch.from_numpy(self.runtime(pixels, boxes)).to(self.mean.device)
