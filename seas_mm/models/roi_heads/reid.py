"""The re-identification head: from boxes to identity vectors."""

import torch
from mmdet.registry import MODELS, TASK_UTILS
from mmdet.structures import SampleList
from mmdet.structures.bbox import bbox2roi
from mmengine.model import BaseModule
from torch import Tensor
from torch.nn import functional

from seas_mm.models.backbones.base import Stage
from seas_mm.models.layers.initial import initialise
from seas_mm.models.layers.precision import full_precision, widen
from seas_mm.models.layers.ranks import gather_rows
from seas_mm.models.losses.memory import BACKGROUND


@MODELS.register_module()
class PersonReIDHead(BaseModule):
    """RoIAlign and Conv5, a ``neck`` that embeds (BMN) and a ``head`` that corrects (FMN)."""

    def __init__(
        self,
        conv5: Stage,
        scene_channels: int,
        conv5_channels: int,
        roi_align: dict,
        sampler: dict,
        neck: dict,
        head: dict,
        memory: dict,
        loss_boim: dict,
        loss_bnr: dict | None = None,
        embed_dims: int = 1024,
        weight_init: str = "xavier",
    ) -> None:
        super().__init__()
        self.embed_dims = embed_dims
        self.weight_init = weight_init
        self.roi_align = MODELS.build(roi_align)
        self.conv5 = conv5
        self.neck = MODELS.build(
            dict(
                neck,
                in_channels=scene_channels,
                conv5_channels=conv5_channels,
                embed_dims=embed_dims,
            )
        )
        self.head = MODELS.build(dict(head, scene_channels=scene_channels, embed_dims=embed_dims))
        self.sampler = TASK_UTILS.build(sampler)
        self.memory = MODELS.build(dict(memory, embed_dims=embed_dims))
        self.loss_boim = MODELS.build(loss_boim)
        self.loss_bnr = MODELS.build(loss_bnr) if loss_bnr else None

    def init_weights(self) -> None:
        initialise(self, self.weight_init, keep=self.conv5)
        super().init_weights()  # a component's own init_cfg has the last word

    def forward(self, scene_maps: Tensor, boxes: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Return the neck's embeddings and the unit identity vectors of each image's boxes."""
        roi_map = self.roi_align(scene_maps, bbox2roi(boxes))
        return self.embed(roi_map, self.conv5(roi_map), scene_maps, boxes)

    def embed(
        self, roi_map: Tensor, conv5_map: Tensor, scene_maps: Tensor, boxes: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """The part of ``forward`` that follows Conv5."""
        embeddings = widen(self.neck(roi_map, conv5_map))
        vectors = self.head(embeddings, scene_maps, [part.shape[0] for part in boxes])
        return embeddings, functional.normalize(widen(vectors))

    def predict(self, scene_maps: Tensor, boxes: list[Tensor]) -> list[Tensor]:
        """Return each image's identity vectors. An image without boxes costs nothing."""
        results = [part.new_zeros(0, self.embed_dims) for part in boxes]
        if occupied := [index for index, part in enumerate(boxes) if len(part)]:
            _, vectors = self(scene_maps[occupied], [boxes[index] for index in occupied])
            parts = vectors.split([len(boxes[index]) for index in occupied])
            for index, part in zip(occupied, parts, strict=True):
                results[index] = part
        return results

    def loss(
        self, scene_maps: Tensor, candidates: list[Tensor], scenes: SampleList
    ) -> dict[str, Tensor]:
        """Return the losses of samples drawn from each image's candidate boxes."""
        samples = self.sampler(candidates, scenes)
        identities = torch.cat([sample.identities for sample in samples])
        return self.loss_of_samples(scene_maps, [sample.boxes for sample in samples], identities)

    def loss_of_samples(
        self, scene_maps: Tensor, boxes: list[Tensor], identities: Tensor
    ) -> dict[str, Tensor]:
        """Return the losses of given boxes, and propose their vectors to the memory."""
        embeddings, vectors = self(scene_maps, boxes)
        return self.identity_losses(embeddings, vectors, identities)

    def identity_losses(
        self, embeddings: Tensor, vectors: Tensor, identities: Tensor
    ) -> dict[str, Tensor]:
        is_person = identities != BACKGROUND
        with full_precision(vectors):
            losses = dict(self.head.loss(vectors, identities))
            if self.loss_bnr is not None:
                losses["loss_bnr"] = self.loss_bnr(embeddings, is_person)
            rows = is_person.nonzero()[:, 0]
            people = gather_rows(vectors[rows]), gather_rows(identities[rows])
            losses["loss_boim"] = self.loss_boim(*people, self.memory)
        self.memory.propose(*people)
        return losses
