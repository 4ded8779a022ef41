"""A GPU takes batches, prepared ahead in a thread. The index must be that of the CPU's path."""

import shutil

import numpy as np
import pytest

from seas_mm import PersonIndex
from seas_mm.images import read_image, to_picture
from seas_mm.inference.embedder import load_embedder
from tests.fakes import A, B, C, FakeEmbedder, street, walking
from tests.indexes import contents_of, record, rows_of

CRASHES, NOT_FINITE, UNPREPARED = 10, 20, 30


class Faulty(FakeEmbedder):
    """Fails as the frame's dark corner says."""

    def prepare(self, pixels, name):
        if self._fault(pixels) == UNPREPARED:
            raise ValueError("cannot prepare")
        return pixels

    def detect(self, prepared):
        self.largest = max(len(prepared), getattr(self, "largest", 0))
        if CRASHES in map(self._fault, prepared):
            raise RuntimeError("out of memory")
        found = super().detect(prepared)
        for people, pixels in zip(found, prepared, strict=True):
            people.vectors *= np.nan if self._fault(pixels) == NOT_FINITE else 1
        return found

    def _fault(self, pixels):
        return 10 * round(pixels[1:5, 1:5].mean() / 10)


def as_on_a_gpu(model, batch_size):
    model.on_cpu, model.batch_size = False, batch_size
    return model


@pytest.mark.parametrize("batch_size", [2, 8])
def test_faults_end_the_same_files_at_the_same_frames(batch_size, footage, tmp_path):
    for fault in (CRASHES, NOT_FINITE, UNPREPARED):
        frames = [street((A, 20 * n), ground=fault * (n == 3)) for n in range(7)]
        record(footage / f"{fault}.mp4", frames, fps=1)
        to_picture(street((C, 50), ground=fault)).save(footage / f"{fault}.png")
    cut = record(footage / "cut.mkv", walking(B, 8))
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    (footage / "junk.jpg").write_bytes(b"junk")
    plain, model = PersonIndex(tmp_path / "plain", Faulty()), as_on_a_gpu(Faulty(), batch_size)
    report = plain.add(footage)
    assert (batched := PersonIndex(tmp_path / "batched", model)).add(footage) == report
    assert contents_of(batched) == contents_of(plain)
    assert len(report.problems) == 8 and model.largest == batch_size


def test_the_real_model_finds_the_same_in_batches(demo, tmp_path):
    frames = [read_image(path) for path in demo.frames[:7]]
    record(tmp_path / "footage" / "a.mp4", frames[:5], fps=1)
    to_picture(frames[5][:, : frames[5].shape[1] * 3 // 4]).save(tmp_path / "footage" / "b.png")
    shutil.copy(demo.frames[6], tmp_path / "footage" / "c.jpg")
    to_picture(np.zeros((2, 4000, 3), np.uint8)).save(tmp_path / "footage" / "b_narrow.png")
    model, found = load_embedder(demo.checkpoint, "cpu", "fp32"), []
    for name in ("plain", "batched"):
        (problem,) = (
            (index := PersonIndex(tmp_path / name, model)).add(tmp_path / "footage").problems
        )
        assert "too narrow" in problem
        found.append(rows_of(index))
        as_on_a_gpu(model, 4)
    assert len(found[0]) >= 7
    for plain, batched in zip(*found, strict=True):
        assert all(plain[name] == batched[name] for name in ("id", "source", "track", "time"))
        assert batched["box"] == pytest.approx(plain["box"], abs=0.01)
        assert batched["vector"] == pytest.approx(plain["vector"], abs=1e-4)
