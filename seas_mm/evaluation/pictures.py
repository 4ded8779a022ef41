"""Pictures of a test run."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from seas_mm.datasets.structures import Gallery, Scene, Split
from seas_mm.drawing import BLUE, GREEN, RED, in_context, write
from seas_mm.errors import InputError
from seas_mm.evaluation.breakdown import misplaced_box
from seas_mm.evaluation.ranking import unit
from seas_mm.evaluation.scoring import Evaluation
from seas_mm.images import read_image, to_picture

_TILE = (130, 230)
_GAP, _HEADER, _FOOTER = 6, 26, 24
_ORANGE = "#f08c00"
_ROWS_OF_LOST = 2


def result_pictures(
    evaluation: Evaluation, max_queries: int | None
) -> Iterator[tuple[str, Image.Image]]:
    """Yield (name, picture): the curves, then the main protocol's queries, worst first."""
    if any(result.scored.any() for result in evaluation.searches.values()):
        yield "cmc", _cmc(evaluation)
    if sizes := _gallery_sizes(evaluation):
        yield "gallery_size", sizes
    for place, query in enumerate(worst_first(evaluation)[:max_queries], 1):
        yield f"queries/{place:04}_query{query}", query_row(evaluation, query)


def save_pictures(
    evaluation: Evaluation,
    folder: Path,
    max_queries: int | None,
    show: Callable[[np.ndarray, str], object] | None = None,
) -> None:
    for name, picture in result_pictures(evaluation, max_queries):
        path = folder / f"{name}.{'jpg' if '/' in name else 'png'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.save(path, quality=90)
        if show:
            show(np.asarray(picture), name)


def require_images(split: Split) -> None:
    """Refuse a dataset of annotations alone, which can be scored but not drawn."""
    if absent := [scene.path for scene in split.scenes if not scene.path.is_file()]:
        raise InputError(
            f"{absent[0]}: no such file; pictures need the images, and {len(absent)} are absent"
        )


def worst_first(evaluation: Evaluation) -> list[int]:
    """Return the main protocol's scored queries, by rising AP."""
    result = next(iter(evaluation.searches.values()))
    order = np.argsort(result.precisions, kind="stable")
    return [result.queries[row] for row in order if result.scored[row]]


def query_row(evaluation: Evaluation, number: int, matches: int = 8) -> Image.Image:
    """Draw a query in blue beside its best matches, right in green and wrong in red.

    Below them, in orange, stand the targets that were not found.
    """
    split, candidates = evaluation.split, evaluation.candidates
    name, result = next(iter(evaluation.searches.items()))
    query = split.queries[number]
    vector = unit(evaluation.predictions.query_embeddings[number, None])[0]
    gallery = evaluation.gallery(result.protocol, number)
    ranking = candidates.rank(candidates.vectors @ vector, gallery)
    tiles = [(_tile(split.scenes[query.scene], query.box, BLUE), "query")]
    for row, right in ranking.best(matches):
        scene = split.scenes[candidates.scenes[row]]
        caption = f"{ranking.similarity[row]:.2f} {'right' if right else 'wrong'}"
        tiles.append((_tile(scene, candidates.boxes[row], GREEN if right else RED), caption))
    precision = 100 * result.precisions[number - result.queries.start]
    facts = f"AP {precision:.1f} ({name}), {gallery.target_count} targets"
    title = f"query {number} in {split.scenes[query.scene].name}: {facts}"
    sheets = [_sheet(title, tiles, matches + 1)]
    if len(lost := np.setdiff1d(np.arange(len(gallery.target_scenes)), ranking.found)):
        sheets.append(_not_found(evaluation, gallery, lost, matches + 1))
    return stack(sheets)


def _not_found(
    evaluation: Evaluation, gallery: Gallery, lost: np.ndarray, columns: int
) -> Image.Image:
    # Neighbouring frames are alike, so a long list is sampled from end to end.
    count = min(len(lost), _ROWS_OF_LOST * columns)
    tiles = []
    for target in lost[np.linspace(0, len(lost) - 1, count).round().astype(int)]:
        scene, box = gallery.target_scenes[target], gallery.target_boxes[target]
        detection = misplaced_box(evaluation, scene, box)
        tile = _tile(evaluation.split.scenes[scene], box, _ORANGE, detection)
        tiles.append((tile, "missed" if detection is None else "badly placed"))
    title = f"not found: {len(lost)} of {gallery.target_count} targets"
    return _sheet(title + f", of which {count} are shown" * (count < len(lost)), tiles, columns)


def _tile(
    scene: Scene, box: np.ndarray, colour: str, detection: np.ndarray | None = None
) -> Image.Image:
    picture = to_picture(read_image(scene.path))
    if detection is not None:
        width = max(1, round((box[3] - box[1]) / 70))  # the tile is scaled to the box
        ImageDraw.Draw(picture).rectangle(detection.tolist(), outline=RED, width=width)
    return in_context(picture, box, colour, _TILE)


def _sheet(title: str, tiles: Sequence[tuple[Image.Image, str]], columns: int) -> Image.Image:
    across, down = _TILE[0] + _GAP, _TILE[1] + _FOOTER
    rows = math.ceil(len(tiles) / columns)
    sheet = Image.new("RGB", (columns * across + _GAP, _HEADER + rows * down), "white")
    draw = ImageDraw.Draw(sheet)
    write(draw, (_GAP, 5), title)
    for place, (tile, caption) in enumerate(tiles):
        left, top = _GAP + place % columns * across, _HEADER + place // columns * down
        sheet.paste(tile, (left, top))
        write(draw, (left, top + _TILE[1] + 3), caption)
    return sheet


def stack(rows: Sequence[Image.Image]) -> Image.Image:
    """Put pictures of one width below each other."""
    return Image.fromarray(np.concatenate([np.asarray(row) for row in rows]))


def _cmc(evaluation: Evaluation) -> Image.Image:
    ranks = list(range(1, 21))
    curves = {
        name: (ranks, [100 * result.top(rank) for rank in ranks])
        for name, result in evaluation.searches.items()
        if result.scored.any()
    }
    return _plot(curves, "rank", "queries with a right match (%)", [1, 5, 10, 15, 20], "linear")


def _gallery_sizes(evaluation: Evaluation) -> Image.Image | None:
    points = sorted(
        (int(match[1]), match[2].replace("_", " ").strip() or "plain", 100 * figures["mAP"])
        for name, figures in evaluation.figures.items()
        if figures and (match := re.fullmatch(r"g(\d+)(.*)", name))
    )
    curves: dict[str, tuple[list[int], list[float]]] = {}
    for size, label, precision in points:
        sizes, precisions = curves.setdefault(label, ([], []))
        sizes.append(size)
        precisions.append(precision)
    ticks = sorted({point[0] for point in points})
    return _plot(curves, "gallery size (images)", "mAP (%)", ticks, "log") if points else None


def _plot(
    curves: dict[str, tuple[list[int], list[float]]], x: str, y: str, ticks: list[int], scale: str
) -> Image.Image:
    # Slow to import, and every model's load passes through this module.
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4.4), dpi=120, layout="constrained")
    axes = figure.add_subplot(xlabel=x, ylabel=y, xscale=scale)
    for name, (xs, ys) in curves.items():
        axes.plot(xs, ys, marker="o", markersize=4, label=name)
    axes.minorticks_off()
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.grid(alpha=0.3)
    axes.legend()
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
