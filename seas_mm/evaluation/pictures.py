"""Pictures of a test run."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from seas_mm.drawing import BLUE, GREEN, RED, in_context, write
from seas_mm.evaluation.ranking import unit
from seas_mm.evaluation.scoring import Evaluation
from seas_mm.images import read_image, to_picture

_TILE = (130, 230)
_GAP, _HEADER, _FOOTER = 6, 26, 24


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


def worst_first(evaluation: Evaluation) -> list[int]:
    """Return the main protocol's scored queries, by rising AP."""
    result = next(iter(evaluation.searches.values()))
    order = np.argsort(result.precisions, kind="stable")
    return [result.queries[row] for row in order if result.scored[row]]


def query_row(evaluation: Evaluation, number: int, matches: int = 8) -> Image.Image:
    """Draw a query in blue beside its best matches, right in green and wrong in red."""
    split, candidates = evaluation.split, evaluation.candidates
    name, result = next(iter(evaluation.searches.items()))
    query = split.queries[number]
    vector = unit(evaluation.predictions.query_embeddings[number, None])[0]
    gallery = next(iter(split.protocols.values())).gallery(number)
    ranking = candidates.rank(candidates.vectors @ vector, gallery)
    tiles = [(query.scene, query.box, BLUE, "query")]
    for row, right in ranking.best(matches):
        caption = f"{ranking.similarity[row]:.2f} {'right' if right else 'wrong'}"
        tiles.append(
            (candidates.scenes[row], candidates.boxes[row], GREEN if right else RED, caption)
        )
    step = _TILE[0] + _GAP
    sheet = Image.new("RGB", ((matches + 1) * step + _GAP, _HEADER + _TILE[1] + _FOOTER), "white")
    draw = ImageDraw.Draw(sheet)
    precision = 100 * result.precisions[number - result.queries.start]
    facts = f"AP {precision:.1f} ({name}), {gallery.target_count} targets"
    write(draw, (_GAP, 5), f"query {number} in {split.scenes[query.scene].name}: {facts}")
    for column, (scene, box, colour, caption) in enumerate(tiles):
        picture = to_picture(read_image(split.scenes[scene].path))
        sheet.paste(in_context(picture, box, colour, _TILE), (_GAP + column * step, _HEADER))
        write(draw, (_GAP + column * step, _HEADER + _TILE[1] + 3), caption)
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
        (int(match[1]), "SEAS" + match[2].replace("_", " "), 100 * figures["mAP"])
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
