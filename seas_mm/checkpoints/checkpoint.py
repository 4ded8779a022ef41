"""Our checkpoint format: MMEngine's, plus a versioned description of the model."""

import json
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from mmdet.registry import MODELS
from mmengine.config import Config, ConfigDict
from mmengine.registry import DefaultScope
from torch import Tensor

from seas_mm import __version__
from seas_mm.checkpoints.blank import BlankWeights
from seas_mm.checkpoints.files import NotPlainError, read_tensors, write_tensors
from seas_mm.checkpoints.fit import check_fit
from seas_mm.checkpoints.foreign import has_old_format, read_inertly
from seas_mm.checkpoints.plain import literal_settings, plain_checkpoint
from seas_mm.checkpoints.safety import check_names
from seas_mm.datasets.demo_mark import is_from_demo
from seas_mm.datasets.mixes import leaf_configs
from seas_mm.datasets.packing import with_search_packing
from seas_mm.errors import InputError
from seas_mm.models.backbones.spelling import without_source
from seas_mm.openvino_models.archive import holds_pair

FORMAT_VERSION = 1
MEMORY = "reid_head.memory."
MEMORIES = MEMORY, "stripes.memory."


def model_of(config: Config) -> str:
    """Return the config's model as a checkpoint holds it: JSON, without its first weights."""
    model = config.to_dict()["model"]
    model = model.get("module", model) | {"pretrained": None}  # within --tta's wrapper
    if "backbone" in model:
        model["backbone"], _ = without_source(model["backbone"])
    model.setdefault("test_cfg", {}).pop("use_true_boxes", None)
    return _as_json(model)


def _as_json(settings: Any) -> str:
    # Configs in MMEngine's pure-Python style hold classes; their registered names will do.
    return json.dumps(settings, default=lambda component: component.__name__)


def describe(config: Config) -> dict[str, Any]:
    """Return what a checkpoint needs under its key ``seas_mm`` to be used without ``config``."""
    plain = config.to_dict()
    trained_on, validated_on, tested_on = (
        leaf_configs((plain.get(f"{part}_dataloader") or {}).get("dataset"))
        for part in ("train", "val", "test")
    )
    pipelines = [dataset.get("pipeline") for dataset in tested_on + validated_on]
    pipeline = with_search_packing(next(filter(None, pipelines), plain.get("test_pipeline")))
    if not pipeline:
        raise InputError("the config has no test_pipeline, which its checkpoints must hold")
    roots = [dataset.get("data_root") for dataset in trained_on]
    return {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "knows_only_demo": bool(roots) and all(root and is_from_demo(root) for root in roots),
        "model": model_of(config),
        "test_pipeline": _as_json(pipeline),
    }


def read_checkpoint(path: str | Path) -> dict[str, Any]:
    """Return a checkpoint of a person search model as plain data, with its description.

    MMEngine's own hook and MMDetection's ``publish_model.py`` write files without one. Their
    objects stay unbuilt, and the description comes from the config's text, which is not run.
    """
    if holds_pair(path := Path(path).expanduser()):
        raise InputError(f"{path}: holds OpenVINO networks, which only index and search footage")
    try:
        content = read_tensors(path)
    except NotPlainError:
        content = read_inertly(path)
        if not (_is_undescribed(content) or (has_old_format(path) and isinstance(content, dict))):
            raise
    if _is_undescribed(content):
        try:
            content = plain_checkpoint(content)
            content["seas_mm"] = describe(Config(literal_settings(content["meta"]["cfg"])))
        except (ValueError, SyntaxError, LookupError, TypeError, AttributeError, RuntimeError) as e:
            raise InputError(f"{path}: its config does not describe its model as plain data") from e
    check_format(content, path)
    return content


def _is_undescribed(content: Any) -> bool:
    if not isinstance(content, dict) or "seas_mm" in content:
        return False
    meta, weights = content.get("meta"), content.get("state_dict")
    if not (isinstance(meta, dict) and "cfg" in meta and isinstance(weights, dict)):
        return False
    return any(str(key).startswith("reid_head.") for key in weights)


def check_format(content: dict[str, Any], source: object) -> None:
    """Refuse anything but a checkpoint of ours in a format that this release reads."""
    header = content.get("seas_mm")
    if not isinstance(header, dict) or not isinstance(content.get("state_dict"), dict):
        if isinstance(content.get("model"), dict):
            mend = "if it is from SEAS's or SeqNet's authors, import it with seas convert"
        else:
            mend = "a backbone's weights alone go in model.pretrained, for training"
        raise InputError(f"{source}: not a seas_mm checkpoint; {mend}")
    if header.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{source}: checkpoint format {header.get('format_version')!r}, but this release "
            f"reads {FORMAT_VERSION}; upgrade seas-mm"
        )


def without_memory(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Leave out the OIM memory, which only training reads."""
    return {key: value for key, value in weights.items() if not key.startswith(MEMORIES)}


def load_weights(model: Any, weights: dict[str, Tensor]) -> None:
    """Load weights that have passed ``check_fit``."""
    model.load_state_dict(versioned(weights, model), strict=False)


def versioned(weights: dict[str, Tensor], model: Any) -> dict[str, Tensor]:
    """Without its layers' versions, MMDetection takes a dict for an old one, and renames keys."""
    result: Any = OrderedDict(weights)
    result._metadata = model.state_dict()._metadata
    return result


def build_model(config: dict) -> Any:
    """Build a model without changing the caller's default scope."""
    with DefaultScope.overwrite_default_scope("mmdet"):
        return MODELS.build(ConfigDict(config))


def build_named(config: dict, source: object) -> Any:
    """Build the model that a file describes. An error names that file."""
    # Layers draw initial values, which must not disturb the caller's random stream.
    with torch.random.fork_rng(devices=[]):
        try:
            return build_model(config)
        except (TypeError, KeyError, AttributeError, AssertionError) as error:
            raise InputError(f"{source}: its model cannot be built: {error}") from error


@dataclass
class Checkpoint:
    """The part of a checkpoint that inference needs."""

    path: Path
    header: dict[str, Any]
    model: dict[str, Any]
    test_pipeline: list[dict[str, Any]]
    weights: dict[str, Tensor]

    @classmethod
    def read(cls, path: str | Path) -> "Checkpoint":
        """Read a checkpoint as plain data."""
        content = read_checkpoint(path)
        return cls.of(Path(path), content["seas_mm"], content["state_dict"])

    @classmethod
    def of(cls, path: Path, header: dict[str, Any], weights: dict[str, Tensor]) -> "Checkpoint":
        try:
            model, pipeline = json.loads(header["model"]), json.loads(header["test_pipeline"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: the description of its model is damaged") from error
        return cls(path, header, model, pipeline, without_memory(weights))

    def build(self) -> Any:
        """Return the model with these weights, ready for inference."""
        check_names(self.model, self.test_pipeline, self.path)
        with BlankWeights():
            model = build_named(self.model, self.path)
        check_fit(self.weights, without_memory(model.state_dict()), self.path)
        load_weights(model, self.weights)
        return model.eval()

    def publish(self, path: str | Path) -> None:
        """Save without optimiser, memory, logs, config text or any path of the training machine."""
        write_tensors({"seas_mm": self.header, "state_dict": self.weights}, path)
