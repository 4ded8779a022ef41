"""The same as ``seas train``."""

import sys

from seas_mm.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
