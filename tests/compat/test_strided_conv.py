import sys

import pytest

from tests.builders import run


@pytest.mark.parametrize(("isa", "threads"), [("AVX2", "1"), ("AVX2", "2"), ("ALL", "2")])
def test_narrow_strided_convolutions_get_right_gradients(isa, threads):
    # Unguarded, these abort or hang the process. oneDNN reads its limit once, at the start.
    command = sys.executable, "-m", "tests.compat.narrow_gradients"
    assert "sound" in run(*command, ONEDNN_MAX_CPU_ISA=isa, OMP_NUM_THREADS=threads)
