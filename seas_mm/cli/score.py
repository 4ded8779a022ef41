import argparse
import json
from pathlib import Path

from seas_mm.cli.arguments import (
    EXTRA_SCORES,
    add_dataset,
    add_extra_scores,
    add_import,
    add_protocols,
    positive_integer,
    read_split,
)
from seas_mm.errors import InputError
from seas_mm.paths import check_input, check_output_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("predictions", metavar="PREDICTIONS.npz")
    add_dataset(parser)
    add_protocols(parser, "every protocol")
    add_extra_scores(parser)
    parser.add_argument(
        "--breakdown",
        action="store_true",
        help="say where mAP is lost, and give figures by height and by camera",
    )
    parser.add_argument("--json", action="store_true", help="print fractions as JSON")
    parser.add_argument(
        "--per-query", type=Path, metavar="FILE.csv", help="write each query's figures"
    )
    parser.add_argument(
        "--show-dir",
        type=Path,
        metavar="DIR",
        help="draw each query's matches and the targets that were not found, and curves",
    )
    parser.add_argument(
        "--max-queries", type=positive_integer, metavar="N", help="draw only the N worst queries"
    )
    add_import(parser)


def run(args: argparse.Namespace) -> None:
    if args.max_queries and not args.show_dir:
        raise InputError("--max-queries limits the pictures, so it needs --show-dir")
    if args.show_dir:
        check_output_folder(args.show_dir)
    check_input(args.predictions)
    from seas_mm.evaluation.breakdown import break_down, describe_breakdown
    from seas_mm.evaluation.per_query import check_per_query_path, write_per_query
    from seas_mm.evaluation.predictions import Predictions
    from seas_mm.evaluation.scoring import describe, evaluate, with_protocols

    if args.per_query:
        check_per_query_path(args.per_query)
    _, split = read_split(args)
    predictions = Predictions.load(args.predictions, split)
    if args.protocols:
        split = with_protocols(split, args.protocols)
    if args.show_dir:
        from seas_mm.evaluation import pictures

        pictures.require_images(split)
    extras = {name: getattr(args, name) for name in EXTRA_SCORES}
    by_target = bool(args.breakdown or args.per_query)
    evaluation = evaluate(predictions, split, by_target=by_target, **extras)
    breakdown = break_down(evaluation) if args.breakdown else None
    if args.json:
        added = {"breakdown": breakdown} if breakdown else {}
        print(json.dumps({**evaluation.figures, **added}, indent=2), flush=True)
    else:
        tables = f"\n\n{describe_breakdown(breakdown)}" if breakdown else ""
        print(describe(evaluation.figures) + tables, flush=True)
    if args.per_query:
        write_per_query(evaluation, args.per_query)
    if args.show_dir:
        pictures.save_pictures(evaluation, args.show_dir, args.max_queries)
