"""The same as ``seas test``."""

import sys

from seas_mm.cli.main import main

if __name__ == "__main__":
    sys.argv.insert(1, "test")
    sys.exit(main())
