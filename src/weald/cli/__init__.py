"""The `weald` command: arguments in, tables and messages out.

Each command imports what it needs when it runs, so that `weald --help` waits for no numeric library.
"""

from weald.cli.app import main

__all__ = ["main"]
