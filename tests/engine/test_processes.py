"""Two real processes, on loopback with gloo."""

import subprocess
import sys

import numpy as np
import torch

from seas_mm.checkpoints.files import read_tensors
from tests.builders import ROOT, TINY, environment, free_port, run
from tests.engine.fixed_steps import fixed_steps


def in_two_ranks(module, *args):
    launch = "-m", "torch.distributed.run", "--nproc_per_node=2", f"--master_port={free_port()}"
    run(sys.executable, *launch, "-m", module, *args)


def test_gloo_frees_no_tensor_once_a_run_has_left_its_group(tmp_path):
    """While Python exits, that would abort the process, and fail a run that went well."""
    in_two_ranks("tests.engine.leaving", tmp_path)


def test_two_ranks_give_one_ranks_losses_gradients_and_memory(tmp_path):
    in_two_ranks("tests.engine.fixed_steps", tmp_path)
    first, second = (torch.load(tmp_path / f"{rank}.pt", weights_only=True) for rank in (0, 1))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    torch.testing.assert_close(first[0], fixed_steps())


def test_two_ranks_test_as_one_on_an_odd_number_of_images(demo, small_data, seas, tmp_path):
    place = "--data-root", small_data, "--work-dir", tmp_path
    alone = seas("test", TINY, demo.checkpoint, *place, "--out", tmp_path / "1.npz").out
    both = run(
        ROOT / "tools/dist_test.sh", TINY, demo.checkpoint, 2, *place, "--out", tmp_path / "2.npz"
    )
    table = alone.partition("Results, in percent:\n")[2].splitlines()[:4]
    assert len(table) == 4 and "\n".join(table) in both
    one, two = np.load(tmp_path / "1.npz"), np.load(tmp_path / "2.npz")
    for name in ("image_index", "embeddings", "query_embeddings"):
        np.testing.assert_allclose(two[name], one[name], atol=1e-4)


def test_two_ranks_keep_the_batch_and_resume_under_slurm(small_data, tmp_path):
    place = "--data-root", small_data, "--work-dir", tmp_path, "--cfg-options"
    printed = run(ROOT / "tools/dist_train.sh", TINY, 2, *place, "train_cfg.max_epochs=1")
    assert "Effective batch: 6 images = 2 process(es) x 3" in printed

    # What srun sets; no Slurm takes part.
    job = {"SLURM_NTASKS": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    command = [sys.executable, ROOT / "tools/train.py", TINY, *place, "train_cfg.max_epochs=2"]
    command += ["--launcher", "slurm", "--resume"]
    tasks = [
        subprocess.Popen(command, env=environment(SLURM_PROCID=rank, OMP_NUM_THREADS="1", **job))
        for rank in "01"
    ]
    try:
        assert [task.wait(300) for task in tasks] == [0, 0]
    finally:
        for task in tasks:
            task.kill()
    assert read_tensors(tmp_path / "epoch_2.pth")["meta"]["iter"] == 6
