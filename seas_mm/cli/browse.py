import argparse

from seas_mm.cli import listing
from seas_mm.cli.arguments import add_index, open_index, positive_integer
from seas_mm.limits import check_count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    listing.add_filters(parser)
    parser.add_argument(
        "--limit", type=positive_integer, default=100, metavar="N", help="default: 100"
    )
    parser.add_argument("--newest-first", action="store_true", help="begin with the latest")
    listing.add_outputs(parser)


def run(args: argparse.Namespace) -> None:
    check_count("the limit", args.limit)
    listing.check(args)
    result = open_index(args).browse(
        limit=args.limit, newest_first=args.newest_first, **listing.filters(args)
    )
    listing.put_out(result, args, "--limit")
