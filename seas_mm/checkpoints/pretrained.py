"""Start a model from the pretrained weights that its config names."""

import hashlib
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import torch
from mmengine.logging import print_log
from mmengine.registry import WEIGHT_INITIALIZERS
from torch import Tensor

from seas_mm.checkpoints.fit import check_fit, fitting
from seas_mm.checkpoints.foreign import read_weights
from seas_mm.checkpoints.hub import HubFile, fetch
from seas_mm.errors import DownloadError, InputError


@WEIGHT_INITIALIZERS.register_module()
class PretrainedScene:
    """Fill the backbone and both Conv5 copies of a ``SEAS`` from one classifier's weights."""

    def __init__(self, source: str, prefix: str | None = None) -> None:
        self.source, self.prefix = source, prefix

    def __call__(self, model: Any) -> None:
        wanted = model.network().state_dict()
        # Older files lack these counters, which nothing reads.
        counters = {key: value for key, value in wanted.items() if "num_batches_tracked" in key}
        theirs = read_pretrained(self.source, self.prefix)
        with fitting(self.source, "Set model.pretrained to weights of this backbone, or to None"):
            weights = counters | model.backbone.translate(theirs)
            check_fit(weights, wanted, self.source)
        model.fill_network(weights)
        print_log(f"Filled the backbone and Conv5 from {self.source}.", "current")


def read_pretrained(source: str, prefix: str | None = None) -> dict[str, Tensor]:
    """Return a network's weights from a file, or from any source that docs/backbones.md lists."""
    path = Path(source).expanduser()
    try:
        if file := HubFile.named(source):
            path = fetch([file])[file]
        elif "://" in source:
            path = _downloaded(source)
    except DownloadError as error:
        raise InputError(
            f"{source}: {error}. Name another source with --cfg-options model.pretrained=SOURCE: "
            "torchvision://NAME, timm/NAME on the Hugging Face hub (such as "
            "timm/convnext_base.fb_in22k_ft_in1k), or a local file"
        ) from error
    weights, start = read_weights(path), (prefix or "backbone").rstrip(".") + "."
    picked = {k.removeprefix(start): value for k, value in weights.items() if k.startswith(start)}
    return picked or weights


def _downloaded(source: str) -> Path:
    try:
        url = _url_of(source)
        name = Path(urlparse(url).path).name
        # torchvision's and OpenMMLab's names end in a hash; others could clash in the cache.
        digest = re.search(r"-([0-9a-f]{8,})\.", name)
        if not digest:
            name = f"{hashlib.sha256(url.encode()).hexdigest()[:16]}_{name}"
        path = Path(torch.hub.get_dir(), "checkpoints", name)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            checked = digest[1] if digest and source.startswith("torchvision://") else None
            torch.hub.download_url_to_file(url, str(path), checked)
    except Exception as error:  # of the name, the network or the checksum
        raise DownloadError(error) from error
    return path


def _url_of(source: str) -> str:
    scheme, _, name = source.partition("://")
    if scheme == "torchvision":
        from torchvision.models import get_model_weights

        name, _, recipe = name.partition(".")
        return get_model_weights(name)[recipe or "IMAGENET1K_V1"].url
    if scheme == "mmpretrain":
        from mmpretrain.apis.model import ModelHub

        return ModelHub.get(name).weights
    return source
