"""What an index holds, as plain data."""

from collections import Counter, defaultdict
from dataclasses import asdict
from typing import Any

from seas_mm.footage.moments import iso_date
from seas_mm.footage.source import Source
from seas_mm.index.folder import IndexFolder
from seas_mm.index.own_model import MOVING
from seas_mm.index.snapshot import Snapshot
from seas_mm.inference.embedder import STAND_IN_COST

_STAND_IN = f"The default model could not be had, so this is detr. {STAND_IN_COST} {MOVING}"
_FACTS = ("dated_by", "fps", "key_gap", "duration", "frames", "skipped", "detections", "problem")


def summary(folder: IndexFolder) -> dict[str, Any]:
    snapshot = folder.snapshot()
    manifest, names = snapshot.manifest, snapshot.camera_names
    sources = sorted(snapshot.sources.values(), key=lambda source: source.path)
    calibration = None
    if manifest.calibration:
        calibration = asdict(manifest.calibration) | {"holds": snapshot.threshold_holds}
        del calibration["commit"], calibration["fitted_at"]
    with folder.ledger() as ledger, folder.recogniser() as recogniser:
        return {
            "format_version": folder.format_version(),
            "model": manifest.model,
            "model_name": manifest.model_name,
            "model_warning": _STAND_IN if manifest.is_stand_in else None,
            "embed_dims": manifest.embed_dims,
            "scale": manifest.scale,
            "detections": snapshot.count,
            "metric": snapshot.metric.facts if snapshot.metric else None,
            "calibration": calibration,
            "forgotten": ledger.count_forgotten(),
            "cameras": cameras_in(snapshot),
            "sources": [
                {"path": s.path, "state": recogniser.state(s), "camera": names[s.camera]}
                | {"recorded": iso_date(s.recorded), "finished": s.resume_at is None}
                | {name: getattr(s, name) for name in _FACTS}
                for s in sources
            ],
        }


def cameras_in(snapshot: Snapshot) -> list[dict[str, Any]]:
    by_camera = defaultdict(list)
    for source in snapshot.sources.values():
        by_camera[snapshot.camera_names[source.camera]].append(source)
    return [_camera(name, own) for name, own in sorted(by_camera.items())]


def _camera(name: str, sources: list[Source]) -> dict[str, Any]:
    spans = [(s.recorded, s.recorded + s.length) for s in sources if s.recorded is not None]
    return {
        "name": name,
        "sources": len(sources),
        "detections": sum(source.detections for source in sources),
        "first": iso_date(min((start for start, _ in spans), default=None)),
        "last": iso_date(max((end for _, end in spans), default=None)),
        "dated_by": dict(Counter(sorted(source.dated_by or "unknown" for source in sources))),
    }
