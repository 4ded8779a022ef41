"""Datasets inside MMEngine's wrappers: find them, and share the OIM table among them."""

from collections.abc import Hashable, Mapping
from typing import Any

from seas_mm.compat.component_names import stock_name
from seas_mm.errors import InputError


def leaf_configs(config: Any) -> list[Any]:
    """Return the configs of the datasets that read files, however deep they are wrapped."""
    if not isinstance(config, Mapping):
        return []
    inner = config.get("datasets") or ([config["dataset"]] if "dataset" in config else [])
    return [leaf for part in inner for leaf in leaf_configs(part)] if inner else [config]


def nestable(config: Any) -> Any:
    """Return a dataset's config in which a ``ConcatDataset`` can hold another.

    It compares its parts' metainfo, and fails on the sizes that an inner one has added.
    """
    if not isinstance(config, Mapping):
        return config
    if "dataset" in config:
        return {**config, "dataset": nestable(config["dataset"])}
    if stock_name(config) != "ConcatDataset":
        return config
    ignored = config.get("ignore_keys") or []
    return {
        **config,
        "datasets": [nestable(part) for part in config["datasets"]],
        "ignore_keys": ["cumulative_sizes", *([ignored] if isinstance(ignored, str) else ignored)],
    }


def leaves(dataset: Any) -> list[Any]:
    """Return the built datasets that read files."""
    inner = getattr(dataset, "datasets", None) or [getattr(dataset, "dataset", None)]
    if inner[0] is None:
        return [getattr(dataset, "_dataset", dataset)]  # within num_batch_per_epoch's slice
    return [leaf for part in inner for leaf in leaves(part)]


def share_table(dataset: Any) -> list[int]:
    """Give each dataset of a mix its own rows, and return their counts in the table's order.

    A dataset that is listed twice shows the same people, so it keeps one set of rows.
    """
    first_rows: dict[Hashable, int] = {}
    counts: list[int] = []
    for part in leaves(dataset):
        if not hasattr(part, "first_row"):
            raise InputError(
                f"the labels of a {type(part).__name__} are classes, and training needs "
                'identities; read its files with type="PersonSearchDataset"'
            )
        if part.test_mode:
            raise InputError(
                f"{part.data_root}: a dataset with test_mode=True cannot be trained on"
            )
        if part.source not in first_rows:
            first_rows[part.source] = sum(counts)
            counts.append(part.num_identities)
        part.first_row = first_rows[part.source]
    return counts
