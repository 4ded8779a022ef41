"""Twins for CPUs. ``python -m benchmarks.routes`` measures what each one gains."""

from seas_mm.backends.cpu.convnext_block import FusedBlock
from seas_mm.backends.cpu.depthwise import DepthwiseTwin
from seas_mm.backends.cpu.linear import LinearTwin
from seas_mm.backends.cpu.narrow_conv import NarrowConv
from seas_mm.backends.cpu.roi_align import WeightedRowsRoIAlign
from seas_mm.backends.twin import Twin

TWINS: tuple[type[Twin], ...] = (
    FusedBlock,
    DepthwiseTwin,
    LinearTwin,
    WeightedRowsRoIAlign,
    NarrowConv,
)
