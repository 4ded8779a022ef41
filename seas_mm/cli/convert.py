import argparse
from pathlib import Path

from seas_mm.cli.arguments import import_plugin
from seas_mm.cli.runs import add_config_options, config_options
from seas_mm.compat.config_bases import find_config
from seas_mm.errors import InputError
from seas_mm.paths import check_input, check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="AUTHORS.pth")
    parser.add_argument("out", type=Path, metavar="OUT.pth")
    parser.add_argument("--config", required=True, help="the config of the same model")
    add_config_options(parser)


def run(args: argparse.Namespace) -> None:
    check_input(args.source)
    check_output(args.out)
    if args.out.resolve() == args.source.resolve():
        raise InputError(f"{args.out}: that would overwrite the original; name another file")
    find_config(args.config)
    import_plugin(args.imports)
    from seas_mm.checkpoints.conversion import convert
    from seas_mm.configs import load_config

    convert(args.source, args.out, load_config(args.config, config_options(args)))
    print(f"Wrote {args.out}")
