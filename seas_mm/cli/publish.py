import argparse
from pathlib import Path

from seas_mm.cli.arguments import import_plugin
from seas_mm.errors import InputError
from seas_mm.paths import check_input, check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("out", type=Path, metavar="OUT.pth")


def run(args: argparse.Namespace) -> None:
    check_input(args.checkpoint.expanduser())
    check_output(args.out)
    if args.out.resolve() == args.checkpoint.resolve():
        raise InputError(f"{args.out}: that would lose what resuming needs; name another file")
    import_plugin()
    from seas_mm.checkpoints.checkpoint import Checkpoint

    Checkpoint.read(args.checkpoint).publish(args.out)
    before, after = (path.stat().st_size / 1e6 for path in (args.checkpoint, args.out))
    print(f"Wrote {args.out}: {after:.1f} MB, from {before:.1f} MB")
