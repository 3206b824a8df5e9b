"""``python -m sensorgym``."""

import sys

from sensorgym.cli import main

if __name__ == "__main__":
    sys.exit(main())
