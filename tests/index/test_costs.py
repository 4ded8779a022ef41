"""What the committer writes, counted in bytes and parts."""

import numpy as np
import pyarrow as pa
import pytest

from seas_mm.footage.source import Source
from seas_mm.index import forgetting, parts
from seas_mm.index.ledger import Recording
from seas_mm.ingest.rows import as_lists, row_schema
from tests.indexes import stored_bytes

MIDNIGHT = 20_000 * parts.DAY


def add(index, moments, rows=20):
    """Store a made-up video for each moment, in one commit."""
    with index.folder.writing() as committer:
        for moment in moments:
            stream, id = np.random.default_rng(moment), f"{moment:032x}"
            video = Source(id, id, f"/gate/{moment}.mp4", camera="gate", recorded=moment, fps=1)
            committer.ledger.put(Recording(id, id, 0, id))
            committer.put(video._replace(duration=rows, detections=rows, resume_at=None))
            ids, times = stream.integers(1 << 62, size=rows), np.arange(rows, dtype=float)
            boxes, vectors = (as_lists(stream.random((rows, n), np.float32)) for n in (4, 128))
            pictures = [stream.bytes(1500) for _ in times]
            columns = [ids, [id] * rows, ids, times, times, boxes, [1.0] * rows, vectors, pictures]
            committer.append(pa.table(columns, schema=row_schema(128)))
        committer.commit_and_merge()


@pytest.fixture
def written(empty, monkeypatch):
    empty.add([])
    sizes = []

    def counting(*args):
        sizes.append((part := parts.write_part(*args)).size)
        return part

    monkeypatch.setattr("seas_mm.index.committer.write_part", counting)
    return sizes


def test_many_runs_leave_few_parts_and_write_each_row_a_few_times(empty, written):
    for number in range(100):
        add(empty, [MIDNIGHT + 100 * number])
    listed = empty.folder.snapshot().state.parts
    assert empty.folder.snapshot().count == 2000 and len(listed) <= 16
    assert sum(written) < 6 * sum(part.size for part in listed)


def test_forgetting_a_day_writes_less_than_one_and_leaves_none_of_it(empty, written):
    hours = [MIDNIGHT + 3600 * hour for hour in range(0, 30 * 24, 4)]
    add(empty, hours)
    a_day, before = sum(written) / 30, MIDNIGHT + 1.25 * parts.DAY
    snapshot = empty.folder.snapshot()
    rows = (row for shard in snapshot.shards for row in shard.rows.to_pylist())
    early = [row for row in rows if snapshot.sources[row["source"]].recorded < before]
    written.clear()
    whole = [source for source in snapshot.sources.values() if source.recorded < before]
    empty.forget(forgetting.Removal(before, whole))
    assert 0 < sum(written) < a_day and len(early) == 160
    left = stored_bytes(empty)
    assert not any(source.path.encode() in left for source in whole)
    for row in early[::7]:
        assert row["thumbnail"] not in left and np.float32(row["vector"]).tobytes() not in left


def test_very_many_thin_days_share_parts(empty, written, monkeypatch):
    monkeypatch.setattr(parts, "_MAX_SMALL_PARTS", 8)
    add(empty, [MIDNIGHT + day * parts.DAY for day in range(40)], rows=1)
    snapshot = empty.folder.snapshot()
    assert len(snapshot.state.parts) <= 16 and snapshot.count == len(snapshot.sources) == 40
