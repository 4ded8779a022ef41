"""Any timm model as an embedder of crops."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from seas_mm.compat.collector import importing
from seas_mm.compat.deferring import import_without_compiler
from seas_mm.compat.installation import require_extra
from seas_mm.errors import InputError
from seas_mm.models.timm_networks import TimmNetwork
from seas_mm.models.two_step.crop_embedder import CropEmbedder

_CENTRE_WIDTH = 0.6  # the spread of the weights across a crop, in half-widths


@MODELS.register_module()
class TimmEmbedder(CropEmbedder):
    """Gives the model's pooled features or, with ``stripes``, those of one layer's rows.

    Args:
        name: such as ``resnet50.a1_in1k``.
        mean, std: the default is what timm lists for the model.
        stripes: into how many horizontal stripes the layer's map is pooled. The middle of a crop
            counts most, as its edges show background.
        layer: which of timm's intermediate outputs is pooled, from 0. Later layers are dropped.
        stripe_dims: shortens each stripe to so many numbers, by averaging neighbouring channels.
        options: numbers and switches for ``timm.create_model``.
    """

    def __init__(
        self,
        name: str,
        size: Sequence[int] = (256, 128),
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        stripes: int | None = None,
        layer: int = -1,
        stripe_dims: int | None = None,
        options: dict[str, float] | None = None,
    ) -> None:
        require_extra("two-step", "timm")
        with importing():
            import_without_compiler("timm")
        self._maker = maker = TimmNetwork(name, options or {})
        if not stripes and (layer != -1 or stripe_dims):
            raise InputError(f"the layer and stripe_dims of {name} need stripes, 1 or more")
        listed_mean, listed_std = maker.pixel_statistics
        super().__init__(size, mean or listed_mean, std or listed_std)
        self.name, self.stripes, self.layer, self.stripe_dims = name, stripes, layer, stripe_dims
        self.full_name = ".".join(filter(None, [name.partition(".")[0], maker.listed.tag]))
        if maker.listed.fixed_input_size and not maker.options.get("dynamic_img_size"):
            maker.options["img_size"] = self.size
        try:
            self.network: Any = self._pruned(maker.create())
            with torch.no_grad():
                self.embed_dims = self.eval()(torch.zeros(1, 3, *self.size)).shape[1]
        except (AssertionError, AttributeError, IndexError, RuntimeError, TypeError) as error:
            raise InputError(f"{name} does not run with these settings: {error}") from error

    def take(self, weights: dict[str, Tensor]) -> None:
        """Load a whole model's weights. timm fits them to the size, and raises if it cannot."""
        self.network.load_state_dict(self._pruned(self._maker.filled(weights)).state_dict())

    def forward(self, crops: Tensor) -> Tensor:
        if not self.stripes:
            return self.network(crops)
        (maps,) = self.network.forward_intermediates(
            crops, indices=[self.layer], stop_early=True, intermediates_only=True
        )
        maps = functional.normalize(maps - maps.mean(1, keepdim=True))
        offsets = torch.linspace(-1, 1, maps.shape[3], device=maps.device) / _CENTRE_WIDTH
        rows = maps @ (-offsets.square() / 2).softmax(0)
        shape = self.stripe_dims or rows.shape[1], self.stripes
        return functional.adaptive_avg_pool2d(rows, shape).flatten(1)

    def _pruned(self, network: Any) -> nn.Module:
        if self.stripes:
            network.prune_intermediate_layers([self.layer], prune_norm=True, prune_head=True)
        return network
