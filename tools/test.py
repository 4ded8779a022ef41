"""The same as ``seas test``."""

import sys

from seas_mm.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
