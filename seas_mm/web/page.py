"""The search page: drop in a picture, click a person, see their sightings."""

import io
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np
from PIL import Image

from seas_mm.boxes import area
from seas_mm.drawing import BLUE, GREEN, draw_boxes, draw_numbered
from seas_mm.errors import InputError
from seas_mm.images import read_image, to_picture
from seas_mm.search.query import looks_like_crop, people_in
from seas_mm.search.results import Sighting
from seas_mm.web.report import CAUTION, summary
from seas_mm.web.searchable import Searchable

_SIGHTINGS = 16


@dataclass
class _Visit:
    """What one browser tab has open."""

    pixels: np.ndarray | None = None
    boxes: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))
    matches: list[Sighting] = field(default_factory=list)


class Page:
    def __init__(self, index: Searchable) -> None:
        self._index = index
        shown: dict[str, Any] = {"interactive": False, "format": "jpeg", "buttons": ["fullscreen"]}
        with gr.Blocks(
            title="Person search", analytics_enabled=False, delete_cache=(600, 600)
        ) as self.blocks:
            visit = gr.State(_Visit())
            gr.HTML(f"<h1>Person search</h1><p>{CAUTION}</p>")
            with gr.Row():
                with gr.Column():
                    upload = gr.File(label="A picture of the person", height=130, elem_id="upload")
                    self._people = gr.Image(label="Click a person", elem_id="people", **shown)
                with gr.Column():
                    self._frame = gr.Image(label="The full frame", elem_id="frame", **shown)
                    self._caption = gr.HTML(elem_id="caption")
            self._status = gr.HTML(elem_id="status")
            self._gallery = gr.Gallery(
                label="Sightings",
                show_label=False,
                columns=8,
                object_fit="contain",
                allow_preview=False,
                elem_id="sightings",
                **shown,
            )
            outputs = [self._people, self._frame, self._caption, self._status, self._gallery]
            options: dict[str, Any] = {"api_visibility": "private", "concurrency_id": "model"}
            upload.upload(self._on_upload, [upload, visit], outputs, **options)
            self._people.select(self._on_person, visit, outputs, **options)
            self._gallery.select(self._on_sighting, visit, [self._frame, self._caption], **options)

    def _on_upload(self, path: str, visit: _Visit) -> dict[Any, Any]:
        try:
            visit.pixels = pixels = read_image(path)
            if looks_like_crop(pixels):
                visit.boxes = np.array([[0.0, 0.0, *pixels.shape[1::-1]]])
            else:
                visit.boxes = people_in(pixels, path, self._index.model)[0]
        except InputError as error:
            visit.pixels = None
            return self._say(str(error).replace(path, Path(path).name)) | {self._people: None}
        if len(visit.boxes) == 1:
            return self._search(visit, 0)
        advice = "Click the person to search for." if len(visit.boxes) else "Nobody was detected."
        return self._say(advice) | {self._people: draw_numbered(to_picture(pixels), visit.boxes)}

    def _on_person(self, visit: _Visit, click: gr.SelectData) -> dict[Any, Any]:
        point = np.array(click.index, float)
        under = np.flatnonzero(
            ((visit.boxes[:, :2] <= point) & (point <= visit.boxes[:, 2:])).all(1)
        )
        if not len(under):
            return self._say("Click inside one of the boxes.")
        return self._search(visit, under[area(visit.boxes[under]).argmin()])

    def _on_sighting(self, visit: _Visit, click: gr.SelectData) -> dict[Any, Any]:
        return self._show(visit.matches, int(click.index))

    def _search(self, visit: _Visit, person: int) -> dict[Any, Any]:
        if visit.pixels is None:
            return self._say("Drop in a picture first.")
        try:
            result = self._index.search(visit.pixels, visit.boxes[person], top_k=_SIGHTINGS)
        except InputError as error:
            return self._say(str(error))
        visit.matches = result.matches
        people = draw_numbered(to_picture(visit.pixels), visit.boxes)
        thumbnails = [
            (Image.open(io.BytesIO(match.thumbnail)), f"{rank}: {match.similarity:.2f}")
            for rank, match in enumerate(result.matches, 1)
        ]
        return self._show(result.matches, 0) | {
            self._people: draw_boxes(people, visit.boxes[[person]], [str(person + 1)], [GREEN]),
            self._status: summary(result) + _paragraph("Click a sighting to see its full frame."),
            self._gallery: thumbnails,
        }

    def _show(self, matches: list[Sighting], position: int) -> dict[Any, Any]:
        if not 0 <= position < len(matches):
            return {self._frame: None, self._caption: ""}
        match = matches[position]
        try:
            frame = to_picture(self._index.frame(match))
        except (InputError, OSError) as error:
            return {self._frame: None, self._caption: _paragraph(str(error))}
        drawn = draw_boxes(
            frame, [match.box], [str(position + 1)], [GREEN if match.passes else BLUE]
        )
        facts = [match.label(), match.camera, match.source, match.when(), match.stay()]
        caption = f"{position + 1}: {', '.join(filter(None, facts))}"
        return {self._frame: drawn, self._caption: _paragraph(caption)}

    def _say(self, message: str) -> dict[Any, Any]:
        return self._show([], 0) | {self._status: _paragraph(message), self._gallery: []}


def _paragraph(text: str) -> str:
    return f"<p>{escape(text.encode(errors='replace').decode())}</p>"
