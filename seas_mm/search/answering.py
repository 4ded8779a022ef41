"""Turn the best stays into a result, judged by the threshold if one holds."""

from seas_mm.errors import InputError
from seas_mm.footage.source import Source
from seas_mm.index.snapshot import Snapshot
from seas_mm.limits import check_question
from seas_mm.search.comparison import Comparison
from seas_mm.search.coverage import why_nothing
from seas_mm.search.ranking import best_stays
from seas_mm.search.results import Question, SearchResult, in_time_order
from seas_mm.search.scope import Scope
from seas_mm.search.sightings import Describer, StateOf
from seas_mm.search.stays import Stay, id_of, stays_named
from seas_mm.search.trails import stay_at


def marked_stays(question: Question, snapshot: Snapshot) -> tuple[list[Stay], list[Stay]]:
    """Check a question, and return the stays that it keeps and rejects."""
    check_question(question.top_k, question.order, [*question.like, *question.unlike])
    kept, rejected = (stays_named(snapshot, ids) for ids in (question.like, question.unlike))
    if both := [stay for stay in kept if stay in rejected]:
        raise InputError(f"{id_of(snapshot, both[0])}: is named by both --like and --unlike")
    return kept, rejected


def answer(scope: Scope, question: Question, state_of: StateOf) -> SearchResult:
    snapshot, top_k = scope.snapshot, question.top_k
    kept, rejected = marked_stays(question, snapshot)
    if any(one.model and not snapshot.manifest.admits(one.model) for one in question.pictures):
        raise InputError("the index has just been rebuilt with another model; search again")
    vectors = [picture.vector for picture in question.pictures]
    comparison = Comparison(snapshot, vectors, question.plain_cosine, kept, rejected)
    unlisted = rejected if question.lists_kept else rejected + kept
    hits = best_stays(scope, comparison, top_k + 1, question.exact, unlisted)
    matches = list(map(Describer(scope, state_of).sighting, hits[:top_k]))
    result = SearchResult(matches, None, "", scope, more=len(hits) > top_k, question=question)
    anywhere = Describer(Scope(snapshot), state_of)
    result.kept, result.rejected = (
        in_time_order(anywhere.sighting(anywhere.best_frame(s, comparison.exact)) for s in stays)
        for stays in (kept, rejected)
    )
    _flag(result, question, snapshot)
    reason, has_footage = ("", True) if scope.rows else why_nothing(scope)
    if has_footage:
        _judge(result, question, comparison)
    if not matches:
        reason = reason or "Every sighting in the footage that was searched is kept or rejected."
        result.verdict = f"Not found. {reason}" if result.found is False else reason
    result.notes += notes_on(scope)
    if question.order == "time":
        result.matches = in_time_order(matches)
    snapshot.release()
    return result


def notes_on(scope: Scope) -> list[str]:
    if unfinished := scope.snapshot.count_sources(_is_unfinished):
        return [*scope.notes, f"{unfinished} sources are only partly indexed so far."]
    return list(scope.notes)


def _is_unfinished(source: Source) -> bool:
    return source.resume_at is not None and not source.overwritten


def _flag(result: SearchResult, question: Question, snapshot: Snapshot) -> None:
    stays = (stay_at(snapshot, picture.spot) for picture in question.pictures if picture.spot)
    own = {id_of(snapshot, stay) for stay in stays if stay}
    kept = {sighting.id for sighting in result.kept}
    for sighting in [*result.matches, *result.kept, *result.rejected]:
        sighting.kept, sighting.is_query = sighting.id in kept, sighting.id in own


def _judge(result: SearchResult, question: Question, comparison: Comparison) -> None:
    snapshot = result.scope.snapshot
    calibration = snapshot.manifest.calibration
    if (doubt := _why_no_threshold(snapshot, question, comparison)) or not calibration:
        result.verdict = f"{doubt}, so no match is claimed: these are only the most similar people."
        return
    from_crop = any(picture.from_crop for picture in question.pictures)
    threshold = calibration.crop_threshold if from_crop else calibration.threshold
    for match in result.matches:
        match.passes = match.similarity is not None and match.similarity > threshold
    passing = sum(bool(match.passes) for match in result.matches)
    verdict = f"Found: {passing} of these sightings pass" if passing else "Not found: nobody passes"
    result.verdict = (
        f"{verdict} the threshold of {threshold:.3f}, which a search for an absent person passes "
        f"{100 * calibration.rate:g}% of the time."
    )
    result.found, result.threshold = passing > 0, threshold
    result.false_match_rate = calibration.rate


def _why_no_threshold(snapshot: Snapshot, question: Question, comparison: Comparison) -> str | None:
    if question.like or question.unlike:
        return "No threshold holds for a search from kept or rejected sightings"
    if (calibration := snapshot.manifest.calibration) is None:
        return "The index has no threshold"
    if not snapshot.threshold_holds:
        change = f"grown by {snapshot.uncalibrated:,} of its {snapshot.count:,} detections"
        if calibration.fitted_at != snapshot.fitted_at:
            change = "learnt its metric anew"
        return f"The index has {change} since it was calibrated"
    if comparison.metric is not snapshot.metric:
        return "The threshold is not for the plain cosine"
    return None
