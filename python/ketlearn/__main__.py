"""The entry point of the ``ketlearn`` command."""

import signal
import sys

from ketlearn import _core


def main() -> int:
    """Run the command, and return its exit status."""
    # Python's default handler would only set a flag, and wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.run_command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
