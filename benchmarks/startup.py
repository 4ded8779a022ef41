"""Time whole commands, from the start of the process to its end, on an index of one picture."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import machine, timed


class Checkout:
    """One version of the package, with its own index in ``folder``."""

    def __init__(self, root: Path, folder: Path, picture: Path, checkpoint: Path | None) -> None:
        folder.mkdir()
        self._folder = folder
        # As after an installation, the package's bytecode is cached.
        self._variables = os.environ | {"PYTHONPATH": str(root), "PYTHONDONTWRITEBYTECODE": ""}
        model = ["--checkpoint", str(checkpoint.resolve())] if checkpoint else []
        self.seas(["index", str(picture), "--index", "index", *model])
        listed = json.loads(self.seas(["browse", "--index", "index", "--json"]))
        self.sighting = listed["matches"][0]["id"]

    def seas(self, arguments: list[str], status: int = 0) -> str:
        command = [sys.executable, "-m", "seas_mm", *arguments]
        done = subprocess.run(
            command, cwd=self._folder, env=self._variables, capture_output=True, text=True
        )
        if done.returncode != status:
            sys.exit(done.stderr)
        return done.stdout

    def seconds(self, command: str, status: int, picture: Path) -> float:
        words = {"PICTURE": str(picture), "ID": self.sighting}
        return timed(lambda: self.seas([words.get(w, w) for w in command.split()], status))[0]


PICTURE_SEARCH = {"search PICTURE --person 1 --index index": 0}
COMMANDS = {
    "search --help": 0,
    "train --help": 0,
    "search PICTURE --index index --top-k 10001": 1,
    "info --index index": 0,
    "search --like ID --index index": 0,
} | PICTURE_SEARCH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="one that shows somebody")
    parser.add_argument("--checkpoint", type=Path, help="default: the openvino model")
    parser.add_argument("--against", type=Path, metavar="DIR", help="another checkout, to compare")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--picture-only", action="store_true", help="time no other command")
    args = parser.parse_args()
    picture, roots = args.picture.resolve(), [Path(__file__).parents[1], args.against]
    print(machine())
    print("| seas | this | the other | share |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        checkouts = [
            Checkout(root.resolve(), Path(folder, str(number)), picture, args.checkpoint)
            for number, root in enumerate(filter(None, roots))
        ]
        for command, status in (PICTURE_SEARCH if args.picture_only else COMMANDS).items():
            rounds = [
                [checkout.seconds(command, status, picture) for checkout in checkouts]
                for _ in range(args.rounds)
            ]
            this, *others = map(statistics.median, zip(*rounds, strict=True))
            cells = [f"{other:.2f} s | {this / other:.0%}" for other in others] or [" | "]
            print(f"| {command} | {this:.2f} s | {cells[0]} |", flush=True)


if __name__ == "__main__":
    main()
