"""Fill a two-step model with the weights that its config names."""

from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.registry import WEIGHT_INITIALIZERS

from seas_mm.checkpoints.checkpoint import Checkpoint, build_named, describe, load_weights
from seas_mm.checkpoints.fit import check_fit, fitting
from seas_mm.checkpoints.foreign import read_weights
from seas_mm.checkpoints.hub import HubFile, fetch
from seas_mm.checkpoints.safety import check_names
from seas_mm.checkpoints.transformers_names import for_mmdetection, for_timm
from seas_mm.errors import InputError, one_line
from seas_mm.limits import DETECTORS_TAKEN
from seas_mm.models import OnnxEmbedder, OpenVINODetector, OpenVINOEmbedder, TimmEmbedder
from seas_mm.openvino_models import zoo
from seas_mm.openvino_models.runtime import Network

_GRAPHS = (".xml", ".onnx", ".engine", ".tflite", ".torchscript")


@WEIGHT_INITIALIZERS.register_module()
class PretrainedSteps:
    """Each source is a file, ``hf://REPO``, ``omz://NAME`` or ``timm/NAME``.

    A timm model defaults to its own.
    """

    def __init__(self, detector: str | None = None, embedder: str | None = None) -> None:
        self.sources = {"detector": detector, "embedder": embedder}

    def __call__(self, model: Any) -> None:
        sources = dict(self.sources)
        if isinstance(model.embedder, TimmEmbedder) and not sources["embedder"]:
            sources["embedder"] = f"timm/{model.embedder.full_name}"
        detector, embedder = _paths(sources)
        _fill_detector(model.detector, detector, sources["detector"])
        _fill_embedder(model.embedder, embedder, sources["embedder"])


def assemble(config: Config) -> Checkpoint:
    """Return a two-step config with its weights as a checkpoint, which needs no other file."""
    path = Path(config.filename)
    if config.get("model", {}).get("type") != "TwoStep":
        raise InputError(f"{path}: its model is no TwoStep, so it must be trained to a checkpoint")
    if not (config.get("test_dataloader") or config.get("test_pipeline")):
        raise InputError(f"{path}: has no test_pipeline")
    checkpoint = Checkpoint.of(path, describe(config), {})
    check_names(checkpoint.model, checkpoint.test_pipeline, path)
    model = build_named(config.model, path)
    with torch.random.fork_rng(devices=[]):  # timm builds its network again, to load it
        model.init_weights()
    checkpoint.weights = dict(model.state_dict())
    return checkpoint


def _paths(sources: dict[str, str | None]) -> list[Path | Network]:
    """Check the local files, and then fetch the others."""
    places: list[HubFile | Path | str] = []
    for slot, source in sources.items():
        if not source:
            raise InputError(f"the {slot} has no weights: set model.pretrained.{slot}")
        if str(source).startswith(zoo.PREFIX):
            places.append(source.removeprefix(zoo.PREFIX))
            continue
        place = HubFile.named(str(source)) or Path(source).expanduser()
        if isinstance(place, Path) and not place.is_file():
            raise InputError(f"{source}: no such file, for model.pretrained.{slot}")
        places.append(place)
    names = [place for place in places if isinstance(place, str)]
    fetched: dict[Any, Any] = dict(zip(names, zoo.fetch(*names), strict=True))
    fetched |= fetch([place for place in places if isinstance(place, HubFile)])
    return [fetched.get(place, place) for place in places]


def _fill_detector(detector: Any, place: Path | Network, source: object) -> None:
    if isinstance(detector, OpenVINODetector) and _is_network(place):
        return _load_network(detector, place)
    refusal = f"{source}: not weights for this detector. {DETECTORS_TAKEN}"
    if isinstance(detector, OpenVINODetector) or isinstance(place, Network):
        raise InputError(refusal)
    if place.suffix.lower() in _GRAPHS:
        raise InputError(refusal)
    try:
        weights = for_mmdetection(read_weights(place))
    except InputError as error:  # Ultralytics pickles a whole model, which is left unbuilt
        raise InputError(f"{error}. {DETECTORS_TAKEN}") from error
    # Older releases of MMEngine saved the config's mean and std of pixels among the weights.
    stale = {"data_preprocessor.mean", "data_preprocessor.std"} - detector.state_dict().keys()
    weights = {key: value for key, value in weights.items() if key not in stale}
    with fitting(source, DETECTORS_TAKEN):
        _load(detector, weights, source)


def _fill_embedder(embedder: Any, place: Path | Network, source: object) -> None:
    if isinstance(embedder, OpenVINOEmbedder):
        _load_network(embedder, place)
    elif isinstance(place, Network) or _is_network(place):
        raise InputError(f"{source}: an OpenVINO network, which needs an OpenVINOEmbedder")
    elif isinstance(embedder, OnnxEmbedder):
        _load_onnx(embedder, place)
    elif isinstance(embedder, TimmEmbedder):
        _load_timm(embedder, for_timm(read_weights(place)), source)
    else:
        _load(embedder, dict(embedder.named_buffers(recurse=False)) | read_weights(place), source)


def _is_network(place: Path | Network) -> bool:
    return isinstance(place, Network) or place.suffix.lower() == ".xml"


def _load_network(step: OpenVINODetector | OpenVINOEmbedder, place: Path | Network) -> None:
    step.take_network(place if isinstance(place, Network) else Network.read(place))
    step.runtime  # noqa: B018  (it reads the network)


def _load(module: Any, weights: dict[str, torch.Tensor], source: object) -> None:
    def needed(key: str) -> bool:
        return not key.startswith("ema_") and not key.endswith("num_batches_tracked")

    given = {key: value for key, value in weights.items() if needed(key)}
    check_fit(given, {k: v for k, v in module.state_dict().items() if needed(k)}, source)
    load_weights(module, given)


def _load_timm(embedder: TimmEmbedder, weights: dict[str, torch.Tensor], source: object) -> None:
    try:
        embedder.take(weights)
    except Exception as error:  # each family of models has its own loader
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{source}: the weights do not fit {embedder.name}: {cause}") from error


def _load_onnx(embedder: OnnxEmbedder, path: Path) -> None:
    import onnx

    try:
        # This brings in its external data.
        embedder.take(graph=onnx.load(path, "protobuf").SerializeToString())
        embedder.embed_dims  # noqa: B018  (it runs the graph)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # protobuf's and ONNX Runtime's share no base
        raise InputError(one_line(f"{path}: not an ONNX model that runs", error)) from error
