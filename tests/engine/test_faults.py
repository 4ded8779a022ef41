import errno
import signal
import sys
from pathlib import Path

import pytest
import torch

from seas_mm import InputError
from seas_mm.checkpoints.files import read_tensors
from seas_mm.engine.batch import batch_per_rank
from tests.builders import TINY, run, tiny_runner

KILLED_IN_EPOCH_3 = """
import os, signal, sys
from seas_mm.engine import OIMMemoryHook
from seas_mm.cli.main import main
OIMMemoryHook.before_train_iter = lambda self, runner, **_: (
    runner.iter == 7 and os.kill(os.getpid(), signal.SIGKILL)
)
main(sys.argv[1:])
"""


def test_a_killed_and_resumed_run_ends_as_an_unbroken_one(small_data, seas, tmp_path):
    def train(folder):
        options = "train_cfg.max_epochs=4", "train_dataloader.num_workers=1"
        return (
            "train",
            TINY,
            "--data-root",
            small_data,
            "--work-dir",
            folder,
            "--cfg-options",
            *options,
        )

    seas(*train(tmp_path / "whole"))
    run(sys.executable, "-c", KILLED_IN_EPOCH_3, *train(tmp_path / "cut"), status=-signal.SIGKILL)
    assert "epoch_2.pth" in seas(*train(tmp_path / "cut"), "--resume").out
    whole, resumed = (read_tensors(tmp_path / name / "epoch_4.pth") for name in ("whole", "cut"))
    assert whole["state_dict"]["reid_head.memory.queue"].any()
    torch.testing.assert_close(resumed["state_dict"], whole["state_dict"], atol=0, rtol=0)


def test_resume_does_not_execute_the_stored_config(small_data, tmp_path):
    tiny_runner(small_data, tmp_path).train()
    content = read_tensors(tmp_path / "epoch_1.pth")
    content["meta"]["cfg"] = content["meta"]["config"] = f"open({str(tmp_path / 'ran')!r}, 'w')"
    torch.save(content, tmp_path / "epoch_1.pth")
    runner = tiny_runner(small_data, tmp_path, {"resume": True, "train_cfg.max_epochs": 2})
    runner.train()
    assert runner.epoch == 2 and not (tmp_path / "ran").exists()


def test_resume_refuses_a_checkpoint_without_its_memory(small_data, tmp_path):
    tiny_runner(small_data, tmp_path).train()
    content = read_tensors(tmp_path / "epoch_1.pth")
    del content["state_dict"]["reid_head.memory.queue"]
    torch.save(content, tmp_path / "epoch_1.pth")
    with pytest.raises(InputError, match=r"missing.*queue"):
        tiny_runner(small_data, tmp_path, {"resume": True}).train()


def test_a_full_disk_leaves_the_last_checkpoint_whole(small_data, tmp_path, monkeypatch):
    write = Path.write_bytes

    def fill_up(path, content):
        if "epoch_2" not in path.name:
            return write(path, content)
        write(path, content[:1000])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    options = {"train_cfg.max_epochs": 2, "default_hooks.checkpoint.max_keep_ckpts": 1}
    with pytest.raises(OSError, match=r"epoch_2\.pth: cannot be written \(No space"):
        tiny_runner(small_data, tmp_path, options).train()
    assert [path.name for path in tmp_path.glob("*.pth*")] == ["epoch_1.pth"]
    assert read_tensors(tmp_path / "epoch_1.pth")["meta"]["epoch"] == 1


def test_the_best_checkpoint_is_kept_and_loads(small_data, tmp_path):
    options = {"train_cfg.max_epochs": 2, "train_cfg.val_interval": 1}
    options |= {"default_hooks.checkpoint": dict(save_best="all/mAP", rule="greater")}
    tiny_runner(small_data, tmp_path, options).train()
    (best,) = tmp_path.glob("best_*.pth")
    assert "seas_mm" in read_tensors(best)


def spoil(runner, steps):
    def hook(module, inputs, output):
        return output * torch.nan if runner.iter in steps and module.training else output

    runner.model.reid_head.neck.register_forward_hook(hook)


def test_a_non_finite_step_changes_nothing(small_data, tmp_path):
    runner = tiny_runner(small_data, tmp_path)
    states = []

    def record(module, inputs):
        states.append({name: value.clone() for name, value in runner.model.state_dict().items()})

    runner.model.backbone.register_forward_pre_hook(record)
    spoil(runner, [1])
    runner.train()
    torch.testing.assert_close(states[2], states[1], atol=0, rtol=0)
    for name in ("reid_head.memory.table", "detection_head.classifier.weight"):
        assert not torch.equal(states[3][name], states[2][name])


def test_repeated_non_finite_steps_stop_the_run(small_data, tmp_path):
    runner = tiny_runner(small_data, tmp_path, {"train_cfg.max_epochs": 3})
    spoil(runner, range(100))
    with pytest.raises(InputError, match=r"5 bad steps.*loss_bnr, loss_boim not finite.*\.jpg"):
        runner.train()


def test_bfloat16_and_accumulation_train_on_a_cpu(small_data, tmp_path):
    options = {"optim_wrapper.dtype": "bfloat16", "optim_wrapper.accumulative_counts": 3}
    runner = tiny_runner(small_data, tmp_path, options)
    seen = set()
    runner.model.backbone.register_forward_hook(lambda m, _, out: seen.add((m.training, out.dtype)))
    runner.train()
    assert (True, torch.bfloat16) in seen
    assert {int(state["step"]) for state in runner.optim_wrapper.optimizer.state.values()} == {1}


def test_the_global_batch_is_kept_or_refused():
    assert [batch_per_rank(8, 1, ranks) for ranks in (1, 2, 4)] == [8, 4, 2]
    assert batch_per_rank(2, 4, 1) == 8
    with pytest.raises(InputError, match="global batch of 5 does not divide among 2"):
        batch_per_rank(5, 1, 2)


def test_runs_that_start_in_one_second_keep_their_own_logs(small_data, tmp_path, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1e9)
    runners = {name: tiny_runner(small_data, tmp_path / name) for name in ("first", "second")}
    assert runners["first"].message_hub is not runners["second"].message_hub
    for name, runner in runners.items():
        runner.logger.warning(f"from the {name}")
        (log,) = (tmp_path / name).glob("*/*.log")
        assert log.read_text().endswith(f"from the {name}\n")


def test_a_second_run_in_one_process_keeps_its_own_curves(small_data, tmp_path):
    for name in ("first", "second"):
        tiny_runner(small_data, tmp_path / name).visualizer.add_scalar("loss", 1)
        assert list((tmp_path / name).glob("*/vis_data/scalars.json"))
