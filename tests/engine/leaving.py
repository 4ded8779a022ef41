"""Under torchrun: join and leave a group many times, and look for what gloo frees afterwards."""

import os
import sys
import threading
import time
import weakref

import torch
from torch import distributed

from seas_mm.compat.distributed import leave_group


def threads_that_free_after_leaving(store):
    rank, freed_by = int(os.environ["RANK"]), set()
    distributed.init_process_group("gloo", f"file://{store}", world_size=2, rank=rank)
    group = distributed.group.WORLD  # keeps its threads alive, as a wrapped model does
    for _ in range(2):
        tensor = torch.ones(3)
        weakref.finalize(tensor, lambda: freed_by.add(threading.get_ident()))
        distributed.all_reduce(tensor, async_op=True)
        del tensor
    leave_group()
    freed_by.clear()
    time.sleep(0.01)
    del group
    return freed_by - {threading.get_ident()}


if __name__ == "__main__":
    sys.setswitchinterval(5)  # a thread that wants the interpreter gets it only at the sleep
    for number in range(50):
        assert not threads_that_free_after_leaving(f"{sys.argv[1]}/{number}")
