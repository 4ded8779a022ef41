import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from seas_mm.models import BNRLoss, BOIMLoss, OIMMemory


@given(st.lists(st.lists(st.integers(-1, 3), max_size=9), max_size=4))
def test_the_memory_follows_a_plain_loop(steps):
    torch.manual_seed(0)
    memory = OIMMemory(5, num_identities=4, queue_size=3)
    table, queue, position = torch.zeros(4, 5), torch.zeros(3, 5), 0
    for identities in steps:
        vectors = functional.normalize(torch.randn(len(identities), 5))
        memory.propose(vectors, torch.tensor(identities, dtype=torch.long))
        memory.commit()
        for vector, row in zip(vectors, identities, strict=True):
            if row >= 0:
                table[row] = functional.normalize(table[row] + vector, dim=0)
            else:
                queue[position], position = vector, (position + 1) % 3
    torch.testing.assert_close((memory.table, memory.queue), (table, queue))
    assert memory.position == position


def test_table_negatives_reach_rows_outside_the_batch():
    memory = OIMMemory(2, num_identities=2, queue_size=0)
    memory.table[:] = torch.tensor([1.0, 0.0])
    vectors, rows = torch.tensor([[1.0, 0.0]]), torch.tensor([0])
    within, whole = (
        BOIMLoss(0.35, table_negatives=on)(vectors, rows, memory) for on in (False, True)
    )
    assert float(whole - within) == pytest.approx(0.35, abs=1e-5)


def test_bnr_without_focus_or_norm_is_cross_entropy():
    embeddings, is_person = torch.randn(6, 4), torch.arange(6) < 3
    plain = functional.binary_cross_entropy_with_logits(embeddings.norm(dim=1), is_person.float())
    torch.testing.assert_close(BNRLoss("none", gamma=0)(embeddings, is_person), plain)
