"""Draw data, train, test, index a video and search it."""

import shutil
import time
from pathlib import Path
from typing import Any

from mmengine.hooks import Hook

from seas_mm.api import PersonIndex
from seas_mm.checkpoints.checkpoint import Checkpoint
from seas_mm.configs import build_runner, load_config
from seas_mm.datasets.demo_mark import MARK
from seas_mm.demo.dataset import TEST_PEOPLE, WALK_SECONDS, write_dataset, write_video
from seas_mm.demo.folder import check_demo_folder
from seas_mm.evaluation.pictures import query_row, stack
from seas_mm.evaluation.scoring import Evaluation, describe

CONFIG = "seas_tiny_synthetic.py"


def run_demo(folder: Path) -> Evaluation:
    """Run the whole demo in ``folder``, which must be new or that of an earlier demo."""
    started = time.monotonic()
    check_demo_folder(folder)
    for part in ("data", "training", "index"):
        shutil.rmtree(folder / part, ignore_errors=True)
    print("Drawing a synthetic dataset: made-up people in front of three made-up cameras.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARK).touch()
    write_dataset(folder / "data")
    print("Training a tiny SEAS model from scratch.")
    evaluation = _train_and_test(folder)
    print(f"\nOn {len(TEST_PEOPLE)} people it has not seen, in percent:")
    print(describe(evaluation.figures))
    queries = range(0, len(evaluation.split.queries), len(evaluation.split.queries) // 5 + 1)
    stack([query_row(evaluation, number) for number in queries]).save(folder / "matches.png")
    _search_video(folder, evaluation)
    print(f"\nQueries beside their matches: {folder / 'matches.png'}")
    print(f"The report of the search:     {folder / 'report.html'}")
    print("The data is synthetic: these figures say nothing of real footage, and the model has")
    print(f"never seen a real person. Done in {time.monotonic() - started:.0f} s.")
    return evaluation


def _train_and_test(folder: Path) -> Evaluation:
    options = {"work_dir": str(folder / "training"), "log_level": "ERROR"}
    runner = build_runner(load_config(CONFIG, options, folder / "data"))
    runner.register_hook(_Progress())
    runner.train()
    last = folder / "training" / f"epoch_{runner.max_epochs}.pth"
    Checkpoint.read(last).publish(folder / "model.pth")
    return runner.val_evaluator.metrics[0].evaluation


class _Progress(Hook):
    def after_train_epoch(self, runner: Any) -> None:
        loss = runner.message_hub.get_scalar("train/loss").mean(20)
        print(f"  epoch {runner.epoch + 1} of {runner.max_epochs}: loss {loss:.2f}", flush=True)


def _search_video(folder: Path, evaluation: Evaluation) -> None:
    query = evaluation.split.queries[0]
    others = [who for who in TEST_PEOPLE if who != query.identity]
    walkers = [others[0], query.identity, None, *others[1:5], None, query.identity, others[5]]
    write_video(folder / "street.mp4", walkers)
    times = [str(WALK_SECONDS * n) for n, who in enumerate(walkers) if who == query.identity]
    print(f"\nIndexing a synthetic video; one test person enters at {' s and '.join(times)} s.")
    # At another scale, so small a model sees people who are not there.
    index = PersonIndex(folder / "index", folder / "model.pth", scale=(256, 128))
    index.add(folder / "street.mp4", fps=2)
    result = index.search(evaluation.split.scenes[query.scene].path, query.box.tolist(), top_k=6)
    for match in result.matches[:3]:
        print(f"  similarity {match.similarity:.2f} at {match.when()}")
    result.write_html(folder / "report.html")
