"""`python -m trackwatch` is the `trackwatch` command."""

import sys

from trackwatch.cli import main

if __name__ == "__main__":
    sys.exit(main())
