"""Find pretrained backbone weights by the name that a config gives."""

from pathlib import Path

import torch
from torch import Tensor

from seas_mm.checkpoints.files import read_tensors
from seas_mm.errors import InputError


def read_pretrained(source: str) -> dict[str, Tensor]:
    """Return the weights of ``torchvision://NAME``, ``timm/NAME``, ``hf://REPO`` or a file."""
    path = Path(source).expanduser()
    if not path.is_file() and source.startswith(("torchvision://", "timm/", "hf://")):
        try:
            path = _download(source)
        except Exception as error:  # each client has its own family of errors
            reason = (str(error).strip() or type(error).__name__).splitlines()[0]
            raise InputError(
                f"{source}: the download failed ({reason}). Name another source with --cfg-options "
                "model.pretrained=SOURCE: torchvision://NAME, timm/NAME on the Hugging Face hub "
                "(such as timm/convnext_base.fb_in22k_ft_in1k), or a local file"
            ) from error
    content = read_tensors(path)
    weights = content.get("state_dict", content)
    return {key.removeprefix("backbone."): value for key, value in weights.items()}


def _download(source: str) -> Path:
    if source.startswith("torchvision://"):
        from torchvision.models import get_model_weights

        name, _, recipe = source.removeprefix("torchvision://").partition(".")
        url = get_model_weights(name)[recipe or "IMAGENET1K_V1"].url
        path = Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            torch.hub.download_url_to_file(url, str(path), path.stem.rpartition("-")[2])
        return path
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(source.removeprefix("hf://"), "model.safetensors"))
