"""The model of an index: loaded at first use, and checked against the one that built it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from seas_mm.errors import InputError, StorageError
from seas_mm.index.committer import Committer
from seas_mm.index.folder import MODEL, BusyError, IndexFolder
from seas_mm.index.indexing import Run
from seas_mm.index.manifest import Manifest
from seas_mm.inference.embedder import (
    Embedder,
    ModelSource,
    NamedModel,
    default_model,
    is_loaded,
    is_openvino,
    load_embedder,
)
from seas_mm.ingest.scaling import at_best_scale, spread_frames
from seas_mm.limits import check_model_options

_KEPT_AT_ANY_SCALE = ("model_name", "is_stand_in", "rebuilds")
MOVING = "seas index --rebuild --model openvino moves the index, once its files can be had."


class OwnModel:
    """``source`` is what the user named, if anything; otherwise the index's copy is used."""

    def __init__(
        self,
        folder: IndexFolder,
        source: ModelSource | None,
        device: str | None,
        precision: str | None,
        scale: Sequence[int] | None,
    ) -> None:
        self.source = source
        self._folder, self._copy = folder, folder.path / MODEL
        self.device, self.precision = device, precision
        self._scale = scale
        self._model: Embedder | None = None

    def for_driver(self) -> "OwnModel":
        """Return the model for one who hands files to Ray, and need not have the workers' GPU."""
        if str(self.device) != "cuda" or self._model:
            return self
        source = self.source if self._folder.exists() else self._chosen
        return OwnModel(self._folder, source, None, None, self._scale)

    def is_openvino(self) -> bool:
        """Tell this without loading the model."""
        return is_openvino((self.source or self._copy) if self._folder.exists() else self._chosen)

    def loaded(self) -> Embedder:
        """Loading may write to the index, so call this before taking its lock."""
        self._model = self._model or self._load_checked()
        return self._model

    def fitting(self, manifest: Manifest) -> Embedder:
        """Return the model, or refuse one whose vectors cannot be compared with the index's."""
        if self._may_rescale and list(self.loaded().scale or ()) != (manifest.scale or []):
            self._model = None  # it was loaded before another process chose the scale
        if self.source is None and not manifest.admits(self.loaded().identity):
            self._model = None  # the index was rebuilt
        self._check(self.loaded(), manifest)
        return self.loaded()

    def could_have_built(self, manifest: Manifest) -> bool:
        """Tell whether the source, at the scale stated or else at the index's, is its model."""
        assert self.source is not None
        return manifest.admits(self._load(self.source, self._scale or manifest.scale).identity)

    def create_index(self) -> None:
        self._folder.check_vacant()
        source = self.source = self._chosen
        model = self.loaded()
        manifest = replace(
            Manifest.of(model),
            scale_is_open=self._may_rescale and model.scale is not None,
            model_name=Path(source if isinstance(source, str | Path) else source.name).name,
            is_stand_in=isinstance(source, NamedModel) and source.is_stand_in,
        )
        self._folder.create(manifest, model.save)

    def ready_for(self, run: Run, committer: Committer) -> Embedder:
        """Restore a lost copy, and let the first footage that can be read choose the scale."""
        model, manifest = self.fitting(committer.manifest), committer.manifest
        if not self._copy.exists():
            model.save(self._copy)
        if committer.sources or not (manifest.scale_is_open and self._may_rescale):
            return model
        if frames := list(spread_frames(run.files, run.settings.stream_fps, run.settings.aspect)):
            load = partial(self._load, self._copy)
            self._model = model = at_best_scale(model, frames, load, run.progress)
            kept: dict[str, Any] = {name: getattr(manifest, name) for name in _KEPT_AT_ANY_SCALE}
            committer.manifest = replace(Manifest.of(model), **kept)
            committer.commit()
        return model

    def vet(self, tables: Path, stated: Manifest | None) -> Manifest:
        """Return format 1's manifest if its model bears it out, or else work it out anew."""
        from seas_mm.index.recovery import recovered_manifest  # LanceDB is slow to import

        has_copy = self._copy.exists()
        checkpoint = self._copy if has_copy else self.source or self._copy
        if stated:
            try:
                if stated.admits(self._load(checkpoint, stated.scale).identity) or not has_copy:
                    return stated
            except InputError:  # it may need --import, which not every command has
                return stated
        model = self._load(checkpoint, self._scale)
        return recovered_manifest(tables, model, is_certain=has_copy and self._scale is not None)

    @property
    def _may_rescale(self) -> bool:
        return self._scale is None and not is_loaded(self.source)

    @cached_property
    def _chosen(self) -> ModelSource:
        """Return the model of a new index."""
        check_model_options(self.device, self.precision, self._scale)  # before any download
        return self.source or default_model(MOVING)

    def _load(self, source: ModelSource, scale: Sequence[int] | None) -> Embedder:
        return load_embedder(source, self.device, self.precision, scale)

    def _load_checked(self) -> Embedder:
        if self.source is None:
            self._folder.open(self.vet)
            if not self._copy.exists():
                raise InputError(
                    f"{self._copy}: no such file; seas index restores it if you name the same "
                    "model: --model openvino, --model detr, --checkpoint FILE or --config FILE"
                )
        manifest = self._folder.manifest() if self._folder.exists() else None
        scale = self._scale or (manifest.scale if manifest else None)
        model = self._load(self.source or self._copy, scale)
        if manifest:
            self._check(model, manifest)
        if manifest and manifest.model_is_partial:
            self._complete_identity(model, manifest)
        return model

    def _check(self, model: Embedder, manifest: Manifest) -> None:
        if not manifest.admits(model.identity):
            raise InputError(
                f"{model.name}: not the model or scale that built {self._folder.path}, "
                "so their vectors cannot be compared; use the index's own, or move it to this "
                "one with seas index --rebuild"
            )

    def _complete_identity(self, model: Embedder, manifest: Manifest) -> None:
        """Format 1's identity leaves out the architecture, which the index's own model knows."""
        own = model
        if self.source and self._copy.exists():
            own = self._load(self._copy, manifest.scale)
            self._check(own, manifest)
        whole: dict[str, Any] = {"model": own.identity, "model_is_partial": False}
        with suppress(BusyError, StorageError), self._folder.writing() as committer:  # or next time
            committer.manifest = replace(committer.manifest, **whole)
            committer.commit()
        self._check(model, replace(manifest, **whole))
