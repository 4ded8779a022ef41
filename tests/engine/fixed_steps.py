"""Steps of the re-id head on fixed samples, in one process or, under torchrun, in two."""

import sys

import torch
from mmcv.cnn.bricks import DropPath
from mmengine.dist import get_dist_info
from torch import distributed

from seas_mm.compat.distributed import leave_group, wrap_for_cpu
from tests.builders import STRIPED, batch, losses_of, tiny_model, with_twins

# Each step has two images. The second is then empty, and then has nobody labelled.
IDENTITIES = [([0, 1, 1, -1, -2], [1, 2, -2]), ([0, 2, -1, -2], []), ([3, 0, -2], [-1, -2])]


def fixed_steps():
    rank, ranks = get_dist_info()
    head = with_twins(tiny_model()).reid_head.double()
    for module in head.modules():
        if isinstance(module, DropPath):
            module.drop_prob = 0.0
    results = []
    for step, scenes in enumerate(IDENTITIES):
        stream = torch.Generator().manual_seed(step)
        maps = torch.randn(2, 48, 8, 8, generator=stream).double()
        boxes = [(torch.rand(len(ids), 4, generator=stream) * 60).double() for ids in scenes]
        own = slice(rank, None, ranks)
        boxes = [part + torch.tensor([0, 0, 64, 64]) for part in boxes[own]]
        identities = torch.tensor([who for ids in scenes[own] for who in ids], dtype=torch.long)
        head.zero_grad()
        losses = head.loss_of_samples(maps[own], boxes, identities)
        sum(losses.values()).backward()
        head.memory.commit()
        gradient = torch.cat([parameter.grad.flatten() for parameter in head.parameters()])
        if ranks > 1:
            distributed.all_reduce(gradient)
        buffers = {name: buffer.clone() for name, buffer in head.named_buffers()}
        results.append({"gradient": gradient / ranks} | losses | buffers)
    return results


def whole_steps():
    """Train the whole model while the second rank sees nobody, then nobody labelled."""
    model = with_twins(tiny_model(STRIPED))
    wrapped = wrap_for_cpu(model, find_unused_parameters=False)
    wrapped.data_preprocessor = model.data_preprocessor
    for scenes in (([0, 1], []), ([], []), ([0], [-1]), ([], [0])):
        model.parse_losses(losses_of(wrapped, batch(scenes[distributed.get_rank()])))[0].backward()
        model.reid_head.memory.commit()
        model.stripes.memory.commit()
    return [*model.buffers(), *(parameter.grad for parameter in model.parameters())]


if __name__ == "__main__":
    distributed.init_process_group("gloo")
    torch.save([fixed_steps(), whole_steps()], f"{sys.argv[1]}/{distributed.get_rank()}.pt")
    leave_group()
