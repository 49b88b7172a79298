"""Running the `ketlearn` command in a child process."""

import subprocess
import sys
import sysconfig
from pathlib import Path

INSTALLED_COMMAND = Path(sysconfig.get_path("scripts")) / "ketlearn"


def run_command(*arguments, **options):
    command = [sys.executable, "-m", "ketlearn", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)


def run_installed_command(*arguments):
    return subprocess.run([INSTALLED_COMMAND, *arguments], capture_output=True, text=True, check=False)


def get_output(*arguments, **options):
    result = run_command(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout
