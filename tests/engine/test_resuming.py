"""Averaged weights, loops without epochs and checkpoints within an epoch."""

import pytest
import torch

from seas_mm import InputError
from seas_mm.checkpoints.checkpoint import Checkpoint, without_memory
from seas_mm.checkpoints.files import read_tensors
from tests.builders import STRIPED
from tests.engine.runs import BY_STEPS, hooks

WEIGHT = "detection_head.classifier.weight"
UNVALIDATED = dict.fromkeys(["val_cfg", "val_dataloader", "val_evaluator"])
AVERAGES = {
    "plain": dict(momentum=0.3),
    "yolox": dict(ema_type="ExpMomentumEMA", gamma=1, update_buffers=True, priority=49),
    "swa": dict(ema_type="StochasticWeightAverage", strict_load=True, priority="ABOVE_NORMAL"),
    "late": dict(ema_type="MomentumAnnealingEMA", gamma=1, begin_epoch=2, update_buffers=True),
}


def assert_same_weights(first, second):
    first, second = read_tensors(first), read_tensors(second)
    for part in {"state_dict", "ema_state_dict"} & first.keys():
        torch.testing.assert_close(second[part], first[part], atol=0, rtol=0)


def weights_in_use(runner):
    seen = []
    runner.bare_model.backbone.register_forward_pre_hook(
        lambda *_: seen.append(runner.bare_model.state_dict()[WEIGHT].clone())
    )
    return seen


@pytest.mark.parametrize("name", AVERAGES)
def test_averaged_weights_are_validated_resumed_and_published(name, short_run, seas, tmp_path):
    options = hooks(dict(type="EMAHook", **AVERAGES[name])) | {"train_cfg.max_epochs": 2}
    runner = short_run(options)
    seen = weights_in_use(runner)
    trained = runner.train().state_dict()[WEIGHT]
    seas("publish", tmp_path / "epoch_2.pth", tmp_path / "published.pth")
    average = Checkpoint.read(tmp_path / "published.pth").weights[WEIGHT]
    assert torch.equal(seen[-1], average) and not torch.equal(trained, average)

    first = {"resume": True, "load_from": str(tmp_path / "epoch_1.pth")}
    short_run(options | first | UNVALIDATED, tmp_path / "again").train()
    assert_same_weights(tmp_path / "epoch_2.pth", tmp_path / "again/epoch_2.pth")


@pytest.mark.parametrize("average", [[], [dict(type="EMAHook", update_buffers=True)]])
def test_stripes_are_resumed_published_and_fine_tuned(average, short_run, seas, tmp_path):
    options = STRIPED | UNVALIDATED | hooks(*average) | {"train_cfg.max_epochs": 3}
    short_run(options).train()
    first = {"resume": True, "load_from": str(tmp_path / "epoch_2.pth")}
    short_run(options | first, tmp_path / "again").train()
    assert_same_weights(tmp_path / "epoch_3.pth", tmp_path / "again/epoch_3.pth")
    seas("publish", tmp_path / "epoch_3.pth", tmp_path / "published.pth")
    weights = read_tensors(tmp_path / "published.pth")["state_dict"]
    assert weights["stripes.stages.0.whitening.scatter"].any()
    assert not [name for name in weights if "memory" in name]
    tuned = {"load_from": str(tmp_path / "published.pth"), "train_cfg.max_epochs": 1}
    assert short_run(options | tuned, tmp_path / "tuned").train().stripes.memory.table.any()


def test_averaged_weights_are_tested_and_fine_tuned(short_run, tmp_path):
    options = hooks(dict(type="EMAHook", momentum=0.3, update_buffers=True, strict_load=True))
    short_run(options | UNVALIDATED).train()
    content = read_tensors(tmp_path / "epoch_1.pth")
    content["state_dict"]["reid_head.memory.table"] = torch.ones(99, 96)  # another dataset's
    torch.save(content, tmp_path / "other.pth")
    options |= {"load_from": str(tmp_path / "other.pth"), "test_dataloader.dataset.indices": 2}
    for run in ("test", "train"):
        runner = short_run(options | UNVALIDATED, tmp_path / run)
        seen = weights_in_use(runner)
        if run == "test":
            runner.load_or_resume()  # as seas test does, before the hook has begun
        getattr(runner, run)()
        assert torch.equal(seen[0], content["state_dict"][WEIGHT])


@pytest.mark.parametrize("workers", [0, 1])
def test_a_loop_of_steps_resumes_as_an_unbroken_one(workers, short_run, tmp_path):
    options = BY_STEPS | UNVALIDATED | {"train_dataloader.num_workers": workers}
    short_run(options | {"randomness.seed": 5}).train()
    (tmp_path / "again").mkdir()
    (tmp_path / "iter_2.pth").rename(tmp_path / "again/iter_2.pth")
    short_run(options | {"resume": True}, tmp_path / "again").train()
    assert_same_weights(tmp_path / "iter_3.pth", tmp_path / "again/iter_3.pth")
    assert not (tmp_path / "again/iter_1.pth").exists()


def test_an_epoch_goes_on_where_it_was_saved(short_run, tmp_path):
    options = UNVALIDATED | {
        "train_cfg.max_epochs": 2,
        "train_dataloader.batch_sampler": dict(type="AspectRatioBatchSampler"),
        "default_hooks.checkpoint": dict(type="CheckpointHook", by_epoch=False, max_keep_ckpts=-1),
    }

    def steps_of(more, folder):
        runner, steps = short_run(options | more, folder), []
        runner.model.backbone.register_forward_pre_hook(
            lambda _, x: steps.append((runner.epoch, x[0].sum(), runner.optim_wrapper.get_lr()))
        )
        runner.train()
        return steps

    whole = steps_of({}, tmp_path)
    for saved in (1, 2):
        resumed = {"resume": True, "load_from": str(tmp_path / f"iter_{saved}.pth")}
        assert steps_of(resumed, tmp_path / str(saved)) == whole[saved:]
    with pytest.raises(InputError, match="another dataset, batch size or loop"):
        steps_of(resumed | {"train_dataloader.batch_size": 1}, tmp_path / "other")


def test_the_stock_hook_keeps_the_best_and_publishes(short_run, tmp_path):
    saving = dict(type="CheckpointHook", save_best="auto", published_keys=["state_dict"])
    model = short_run({"default_hooks.checkpoint": saving}).train()
    files = sorted(tmp_path.glob("*.pth"))
    assert [path.name[:4] for path in files] == ["best", "best", "epoc", "epoc"]
    for path in files:
        torch.testing.assert_close(
            Checkpoint.read(path).build().state_dict()[WEIGHT],
            without_memory(model.state_dict())[WEIGHT],
        )


def test_a_file_of_mmengines_own_runner_and_hook_resumes(short_run, tmp_path):
    options = UNVALIDATED | {
        "train_cfg.max_epochs": 2,
        "param_scheduler": [dict(type="MultiStepLR", milestones=[2], end=9)],
    }
    stock = {"runner_type": "Runner", "default_hooks.checkpoint.type": "CheckpointHook"}
    model = short_run(options | stock).train()
    with pytest.raises(InputError, match="could run code"):
        read_tensors(tmp_path / "epoch_2.pth")
    built = Checkpoint.read(tmp_path / "epoch_2.pth").build()
    assert torch.equal(built.state_dict()[WEIGHT], model.state_dict()[WEIGHT])

    first = {"resume": True, "load_from": str(tmp_path / "epoch_1.pth")}
    runner = short_run(options | first, tmp_path / "again")
    resumed = runner.train()
    torch.testing.assert_close(resumed.state_dict()[WEIGHT], model.state_dict()[WEIGHT])
    assert runner.optim_wrapper.get_lr()["lr"] == [pytest.approx(3e-4)]
