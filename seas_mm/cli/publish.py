import argparse
from pathlib import Path

from seas_mm.checkpoints.checkpoint import Checkpoint
from seas_mm.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("out", type=Path, metavar="OUT.pth")


def run(args: argparse.Namespace) -> None:
    if args.out.resolve() == args.checkpoint.resolve():
        raise InputError(f"{args.out}: that would lose what resuming needs; name another file")
    Checkpoint.read(args.checkpoint).publish(args.out)
    before, after = (path.stat().st_size / 1e6 for path in (args.checkpoint, args.out))
    print(f"Wrote {args.out}: {after:.1f} MB, from {before:.1f} MB")
