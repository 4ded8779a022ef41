"""Start several processes on CPUs, where MMEngine assumes CUDA."""

import os
import subprocess
from datetime import timedelta

from mmengine.model import MMDistributedDataParallel
from torch import distributed, nn

from seas_mm.errors import InputError

_last_barriers: list[object] = []


def start_gloo(launcher: str, port: int | None = None, timeout: int = 1800) -> None:
    """Join the process group that ``torchrun`` or ``srun`` describes in the environment."""
    if launcher == "slurm":
        os.environ["RANK"] = os.environ["SLURM_PROCID"]
        os.environ["WORLD_SIZE"] = os.environ["SLURM_NTASKS"]
        os.environ["LOCAL_RANK"] = os.environ.get("SLURM_LOCALID", "0")
        os.environ["MASTER_PORT"] = str(port or os.environ.get("MASTER_PORT", 29500))
        if "MASTER_ADDR" not in os.environ:
            command = ["scontrol", "show", "hostname", os.environ["SLURM_NODELIST"]]
            os.environ["MASTER_ADDR"] = subprocess.check_output(command, text=True).split()[0]
    elif launcher != "pytorch" or "RANK" not in os.environ:
        raise InputError(
            "on CPUs, start several processes with torchrun and --launcher pytorch, "
            "or with srun and --launcher slurm"
        )
    distributed.init_process_group("gloo", timeout=timedelta(seconds=timeout))


def wrap_for_cpu(model: nn.Module, find_unused_parameters: bool) -> nn.Module:
    """Wrap as MMEngine does, but without ``device_ids``."""
    return MMDistributedDataParallel(
        model, broadcast_buffers=False, find_unused_parameters=find_unused_parameters
    )


def leave_group() -> None:
    """End a run that went well.

    Gloo's threads outlive the group, and one that frees a tensor while Python exits aborts the
    process. A barrier holds all the work that they still have, so it is kept until the end.
    """
    if distributed.is_available() and distributed.is_initialized():
        barrier = distributed.barrier(async_op=True)
        barrier.wait()
        if "gloo" in distributed.get_backend():
            _last_barriers.append(barrier)
        distributed.destroy_process_group()
