"""Importing this module registers every component. Configs name it in ``custom_imports``."""

from seas_mm.compat.collector import importing

with importing():
    import seas_mm.compat.openmmlab
    import seas_mm.datasets.crop
    import seas_mm.datasets.paste
    import seas_mm.datasets.registered
    import seas_mm.engine
    import seas_mm.evaluation.metric
    import seas_mm.models
    import seas_mm.models.tta  # noqa: F401
