import argparse

from seas_mm.cli.arguments import add_index, add_model_options, open_index
from seas_mm.errors import InputError

_MAX_PORT = 65535


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="default: this machine only; any other address asks for a password, printed at start",
    )
    parser.add_argument("--port", type=int, default=7860)
    add_model_options(parser)


def run(args: argparse.Namespace) -> None:
    if not 0 <= args.port <= _MAX_PORT:
        raise InputError(f"cannot listen on port {args.port}: give one from 0 to {_MAX_PORT}")
    index = open_index(args)
    from seas_mm.web.server import serve

    serve(index, args.host, args.port)
