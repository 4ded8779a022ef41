"""The dataset that configs name."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from mmdet.datasets import BaseDetDataset
from mmdet.registry import DATASETS
from mmengine.logging import print_log

from seas_mm.compat.identity_labels import IDENTITY_LABELS, draw_identities
from seas_mm.datasets.formats import find_format
from seas_mm.datasets.packing import with_search_packing
from seas_mm.datasets.problems import Problems
from seas_mm.datasets.structures import UNKNOWN, Split
from seas_mm.errors import InputError
from seas_mm.images import upright_size

_FILTERS = ("filter_empty_gt", "min_size")

draw_identities()


@DATASETS.register_module()
class PersonSearchDataset(BaseDetDataset):
    """A split of any known format. Every file is checked before the first step.

    In training, a box's ``bbox_label`` is its person's row in the OIM table, or -1. In testing
    it is 0, the class of people.

    Args:
        format: a key of ``FORMATS``.
        options: passed to the format's reader.

    Attributes:
        first_row: where this dataset's rows start, in a table that it shares with others.
    """

    METAINFO = {"classes": ("person",), "palette": [(220, 20, 60)]}  # noqa: RUF012

    def __init__(
        self,
        format: str,
        data_root: str,
        test_mode: bool = False,
        options: dict | None = None,
        pipeline: Sequence[Any] = (),
        **base_options: Any,
    ) -> None:
        self.format = find_format(format)
        self.options = options or {}
        self.first_row = 0
        if unknown := sorted((base_options.get("filter_cfg") or {}).keys() - set(_FILTERS)):
            raise InputError(f"filter_cfg has no {unknown[0]!r}; it has {', '.join(_FILTERS)}")
        super().__init__(
            data_root=str(data_root),
            test_mode=test_mode,
            pipeline=with_search_packing(pipeline) if test_mode else pipeline,
            **base_options,
        )

    @cached_property
    def split(self) -> Split:
        """Read when first needed: MMDetection's inference asks a dataset only for its colours."""
        problems = Problems()
        part = "test" if self.test_mode else "train"
        split = self.format.read(self.data_root, part, problems, **self.options)
        problems.check_images(split.scenes)
        problems.raise_errors()
        for note in problems.notes:
            print_log(note, "current")
        return split

    @property
    def num_identities(self) -> int:
        return len(self.split.people)

    @cached_property
    def source(self) -> Hashable:
        """Equal for two datasets that show the same people in the same files."""
        return tuple((s.path.resolve(), *s.identities.tolist()) for s in self.split.scenes)

    @property
    def metainfo(self) -> dict[str, Any]:
        """Alike for all training sets, as wrappers require. A test set adds its split."""
        if not self.test_mode:
            return super().metainfo | {IDENTITY_LABELS: True}
        return super().metainfo | ({"split": self.split} if self._fully_initialized else {})

    def load_data_list(self) -> list[dict[str, Any]]:
        rows = {person: row for row, person in enumerate(sorted(self.split.people))}
        asked = defaultdict(list)
        for number, query in enumerate(self.split.queries):
            asked[query.scene].append(number)
        return [
            {
                "img_id": index,
                "img_path": str(scene.path),
                **dict(zip(("width", "height"), upright_size(scene.path), strict=True)),
                "instances": [
                    {
                        "bbox": box.tolist(),
                        "bbox_label": 0 if self.test_mode else rows.get(identity, UNKNOWN),
                        "ignore_flag": int(ignored),
                    }
                    for box, identity, ignored in zip(
                        scene.boxes, scene.identities.tolist(), scene.ignored, strict=True
                    )
                ],
                "true_boxes": scene.boxes[~scene.ignored],
                "query_ids": asked[index],
                "query_boxes": np.array([self.split.queries[n].box for n in asked[index]]),
            }
            for index, scene in enumerate(self.split.scenes)
        ]

    def filter_data(self) -> list[dict[str, Any]]:
        """Leave out training images that are empty or small, as ``CocoDataset`` does."""
        rules = {} if self.test_mode else self.filter_cfg or {}
        kept = [
            image
            for image in self.data_list
            if min(image["width"], image["height"]) >= rules.get("min_size", 0)
            and (len(image["true_boxes"]) or not rules.get("filter_empty_gt"))
        ]
        if not kept:
            raise InputError(f"{self.data_root}: filter_cfg leaves no image")
        return kept

    def get_data_info(self, idx: int) -> dict[str, Any]:
        image = super().get_data_info(idx)
        for person in image["instances"]:
            if person["bbox_label"] != UNKNOWN:
                person["bbox_label"] += self.first_row
        return image

    def prepare_data(self, idx: int) -> Any:
        """In training, a transform finds the other images under the key ``dataset``."""
        return self.pipeline(
            self.get_data_info(idx) | ({} if self.test_mode else {"dataset": self})
        )

    def get_cat_ids(self, idx: int) -> list[int]:
        """Return each box's class, for the samplers and wrappers that balance classes."""
        return [0] * len(self.get_data_info(idx)["true_boxes"])
