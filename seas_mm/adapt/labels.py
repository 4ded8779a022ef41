"""Write the teacher's labels as COCO, laid out as CVAT imports it."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from seas_mm import __version__
from seas_mm.adapt.watching import Detections, frame_name, frame_number
from seas_mm.atomic import replacing
from seas_mm.datasets.coco import MODEL_LABELLED
from seas_mm.images import upright_size


def write_labels(found: Detections, identities: np.ndarray, images: Path, path: Path) -> None:
    content: dict[str, Any] = {
        "info": {
            "description": "Model-labelled by seas adapt: no person has checked these labels.",
            "version": __version__,
            MODEL_LABELLED: True,
        },
        "licenses": [],
        "categories": [{"id": 1, "name": "person", "supercategory": ""}],
        "images": [],
        "annotations": [],
    }
    for number, rows in enumerate(found.frames(), 1):
        reel, time = int(found.reels[rows[0]]), float(found.times[rows[0]])
        width, height = upright_size(images / (name := frame_name(reel, time)))
        place = {"video_id": reel + 1, "frame_id": frame_number(time)}
        image = {"id": number, "file_name": name, "width": width, "height": height}
        content["images"].append(image | place)
        for row in rows:
            box = {"id": len(content["annotations"]) + 1, "image_id": number, "category_id": 1}
            content["annotations"].append(box | _person(found.boxes[row], int(identities[row])))
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content))


def _person(box: np.ndarray, identity: int) -> dict[str, Any]:
    left, top, width, height = (round(float(x), 1) for x in (*box[:2], *box[2:] - box[:2]))
    return {
        "bbox": [left, top, width, height],
        "area": round(width * height, 1),
        "segmentation": [],
        "iscrowd": 0,
        "attributes": {"person_id": str(identity + 1) if identity >= 0 else "unknown"},
    }
