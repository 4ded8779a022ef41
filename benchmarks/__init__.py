"""Run each as ``python -m benchmarks.NAME``; docs/performance.md holds the figures."""

import seas_mm  # noqa: F401  (before mmdet is imported)
