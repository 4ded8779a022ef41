import seas_mm.plugin  # noqa: F401  (before any test module imports mmdet)
