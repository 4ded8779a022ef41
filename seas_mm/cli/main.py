"""Dispatch to a command's module, which has ``add_arguments`` and ``run``.

At its top such a module imports no library, so that help and mistakes wait for none. ``run`` judges
what it can, and only then imports what does the work.
"""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from seas_mm import __version__
from seas_mm.compat.collector import own_process
from seas_mm.compat.installation import needing_torch
from seas_mm.errors import InputError

COMMANDS = {
    "demo": "train, test and search on synthetic data",
    "train": "train a model from a config",
    "test": "test a checkpoint on a config's dataset",
    "score": "score a predictions file",
    "compare": "compare methods over seeds, with an interval for each difference",
    "check-data": "count a dataset and list its problems",
    "export-split": "write a dataset's split and queries as JSON, for other programs",
    "convert": "import a checkpoint of SEAS's or SeqNet's authors",
    "publish": "strip a checkpoint down to what inference needs",
    "export": "write a checkpoint as ONNX",
    "adapt": "train a SEAS model on your own footage, without labels",
    "index": "add images and videos to an index",
    "search": "find a person in an index",
    "browse": "list who was seen, by camera and time",
    "clip": "cut videos round sightings",
    "calibrate": "store a match threshold in an index",
    "info": "show what an index holds",
    "forget": "remove sources from an index for good",
    "serve": "search an index from a local web page",
    "mmdet-tool": "run one of MMDetection's own scripts",
    "doctor": "check the installation",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Without ``argv``, it is the whole program."""
    if argv is None:
        own_process()
    argv = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # file names may hold any bytes
    parser = argparse.ArgumentParser(prog="seas", description="Person search with SEAS.")
    parser.add_argument("--version", action="version", version=f"seas-mm {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    try:
        for name, summary in COMMANDS.items():
            command = commands.add_parser(name, help=summary, description=summary)
            if argv[:1] == [name]:
                module = import_module(f"seas_mm.cli.{name.replace('-', '_')}")
                module.add_arguments(command)
        args = parser.parse_args(argv)
        with needing_torch(f"seas {args.command}"):
            return module.run(args) or 0
    except (InputError, OSError) as error:
        print(f"seas: error: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("seas: error: this machine's memory ran out", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
