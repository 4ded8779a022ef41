"""Move an index to another model: what can come along, and filling the new tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from seas_mm.errors import InputError
from seas_mm.footage.source import Source
from seas_mm.index.committer import Committer
from seas_mm.index.folder import IndexFolder
from seas_mm.index.ledger import Ledger
from seas_mm.index.snapshot import Snapshot


@dataclass
class Rebuild:
    """What rebuilding would read again, and what would be lost.

    Attributes:
        commit: the state of the index that this was worked out for.
        files: by source, where its footage is.
        gone: sources whose footage is missing or overwritten. They lose their sightings.
        searches: the names of the saved searches that lose their marks, or go with them.
    """

    commit: int
    files: dict[str, Path] = field(default_factory=dict)
    gone: list[Source] = field(default_factory=list)
    searches: list[str] = field(default_factory=list)
    ends_threshold: bool = False

    @property
    def loses_anything(self) -> bool:
        return bool(self.gone or self.searches or self.ends_threshold)


def plan(folder: IndexFolder, searches: Iterable[str]) -> Rebuild:
    snapshot = folder.snapshot()
    found = Rebuild(snapshot.state.commit, {}, [], list(searches), snapshot.threshold_holds)
    with folder.recogniser() as recogniser:
        for source in sorted(snapshot.sources.values(), key=lambda source: source.path):
            places = (source._replace(path=path) for path in (source.path, *source.copies))
            if here := next((one for one in places if recogniser.state(one) == "present"), None):
                found.files[source.id] = Path(here.path)
            elif source.detections:
                found.gone.append(source)
    return found


def carry_over(committer: Committer, old: Snapshot, ledger: Ledger) -> None:
    """Give new tables every source, yet to be read, and all that is known of forgotten ones."""
    committer.ledger.take_recordings(ledger)
    for source in old.sources.values():
        unread = source.read_as_far_as(Source("", "", "", width=source.width, height=source.height))
        committer.put(unread.unlinked())
    committer.manifest = replace(committer.manifest, rebuilds=old.manifest.rebuilds + 1)
    committer.commit()


def readings(old: Snapshot, rebuild: Rebuild) -> Iterator[tuple[list[Path], bool]]:
    """Yield files, and whether to skip their unchanged frames, so that the same frames are read."""
    for skips in (True, False):
        # A source that skipped nothing was either told not to, or had nothing to skip.
        own = [path for id, path in rebuild.files.items() if bool(old.sources[id].skipped) == skips]
        if own:
            yield own, skips


def finish(committer: Committer, old: Snapshot, rebuild: Rebuild) -> None:
    """Refuse new tables that hold less of the footage than the old, or nobody."""
    behind = [
        path
        for id, path in rebuild.files.items()
        if _progress(committer.sources[id]) < _progress(old.sources[id])
    ]
    if behind:
        raise InputError(
            f"{behind[0]}: could not be read as far as before ({len(behind)} files in all), so the "
            "index keeps its model. Mend that, or forget the file, and rebuild again"
        )
    held, found = (
        sum(sources[id].detections for id in rebuild.files)
        for sources in (old.sources, committer.sources)
    )
    if held and not found:
        raise InputError(
            f"{committer.manifest.model_name}: finds nobody in footage with {held} detections, so "
            "the index keeps its model. Rebuild with another model, or another --scale"
        )
    for id, before in old.sources.items():
        if (source := committer.sources[id]).digest == before.digest:  # for --keep, it is as old
            committer.put(source._replace(extended=before.extended))
    committer.commit_and_merge()


def _progress(source: Source) -> tuple[bool, float]:
    """Of a video that is forgotten to its last frame, nothing has to be read."""
    last = source.last_time or 0
    return (True, last) if source.frames and last >= source.forgotten_until else (False, 0)
