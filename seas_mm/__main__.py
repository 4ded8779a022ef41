import sys

from seas_mm.cli.main import main

sys.exit(main())
