import sys

from weald.cli import main

sys.exit(main())
