"""Run one of MMDetection's own scripts, with the plugin imported first."""

import argparse
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

from seas_mm.cli.arguments import import_plugin
from seas_mm.compat.config_bases import PREFIX, shipped_config
from seas_mm.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tool", help="a script's name, such as browse_dataset, or its path")
    parser.add_argument(
        "arguments", nargs=argparse.REMAINDER, help=f"its own; {PREFIX}NAME is a shipped config"
    )


def run(args: argparse.Namespace) -> None:
    script = str(_find(args.tool))
    given = [str(shipped_config(a)) if a.startswith(PREFIX) else a for a in args.arguments]
    import_plugin()
    sys.path.append(str(Path.cwd()))  # for custom_imports
    own, sys.argv = sys.argv, [script, *given]
    try:
        runpy.run_path(script, run_name="__main__")
    except ModuleNotFoundError as error:
        raise InputError(f"{script}: needs {error.name}, which is not installed") from error
    finally:
        sys.argv = own


def _find(tool: str) -> Path:
    if Path(tool).is_file():
        return Path(tool)
    if not (mmdet := find_spec("mmdet")):
        raise ModuleNotFoundError("No module named 'mmdet'", name="mmdet")
    tools = Path(str(mmdet.origin)).parent / ".mim" / "tools"
    found = [path for path in tools.rglob("*.py") if path.match(tool.removesuffix(".py") + ".py")]
    if not found:
        raise InputError(f"{tool}: no such file, and no script of that name in {tools}")
    return min(found, key=lambda path: len(path.parts))  # those for tracking lie deeper
