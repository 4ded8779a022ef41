"""From a checkpoint and pixels to boxes and vectors."""

import seas_mm.plugin  # noqa: F401
