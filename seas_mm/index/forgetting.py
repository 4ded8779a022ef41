"""Remove sources from an index for good."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from seas_mm.errors import InputError
from seas_mm.footage.moments import Moment, parse_date
from seas_mm.index.catalog import Source, select
from seas_mm.index.folder import IndexFolder
from seas_mm.index.store import Store, all_of, among


@dataclass
class Removal:
    """What forgetting would remove.

    Attributes:
        whole: sources that go altogether.
        partial: videos that ran past the date, with the detections that each loses.
        undated: sources that stay because their date is unknown.
    """

    before: float | None = None
    whole: list[Source] = field(default_factory=list)
    partial: dict[Source, int] = field(default_factory=dict)
    undated: list[Source] = field(default_factory=list)

    @property
    def detections(self) -> int:
        return sum(source.detections for source in self.whole) + sum(self.partial.values())


def plan(store: Store, patterns: Sequence[str | Path], before: Moment | None) -> Removal:
    """Choose the named sources, or what was recorded before a date, or what is both."""
    if not patterns and before is None:
        raise InputError("say what to forget: sources, or --before DATE")
    chosen = select(store.sources().values(), patterns)
    if before is None:
        return Removal(whole=chosen)
    limit = parse_date(before).timestamp()
    removal, running = Removal(limit), []
    for source in chosen:
        if source.recorded is None:
            removal.undated.append(source)
        elif source.recorded + max(source.duration or 0, source.last_time or 0) < limit:
            removal.whole.append(source)
        elif source.recorded + source.forgotten_until < limit:
            running.append(source)
    counts = Counter(store.rows(["source"], _early(running, limit))["source"].to_pylist())
    removal.partial = {source: counts[source.id] for source in running}
    return removal


def forget(folder: IndexFolder, removal: Removal) -> None:
    """Copy what stays into new tables, and delete the old ones.

    Deleting rows would leave their bytes in data files, old versions and the ANN index.
    """
    with folder.writing() as (manifest, old):
        if not (removal.whole or removal.partial):
            return
        sources = dict(old.sources())
        if any(sources.get(source.id) != source for source in [*removal.whole, *removal.partial]):
            raise InputError(f"{folder.path}: the index has changed meanwhile; nothing was removed")
        sources |= {source.id: source.tombstone() for source in removal.whole}
        for source, count in removal.partial.items():
            until = (removal.before or 0) - (source.recorded or 0)
            left = source.detections - count
            sources[source.id] = replace(source, forgotten_until=until, detections=left)
        staying = all_of(
            f"NOT {among('source', [source.id for source in removal.whole])}",
            f"NOT ({_early(list(removal.partial), removal.before)})" if removal.partial else None,
        )
        manifest = replace(manifest, generation=manifest.generation + 1)
        new = Store.create(manifest.tables(folder.path), manifest.embed_dims)
        new.commit(old.batches(staying), sources.values())
        new.update_ann()
        manifest.write(folder.path)
        folder.sweep(keep=new.folder)


def _early(sources: Sequence[Source], limit: float | None) -> str:
    return f"{among('source', [source.id for source in sources])} AND recorded < {limit}"
