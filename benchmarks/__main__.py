"""Build ketlearn in release mode and run the benchmarks in its environment. Uses only the stdlib."""

import subprocess
import sys

from benchmarks import environments, options

arguments = options.parse_arguments()
python = sys.executable if arguments.installed else environments.install_ketlearn(arguments.environments)
command = [python, "-m", "benchmarks.compare", *sys.argv[1:]]
sys.exit(subprocess.run(command, cwd=environments.ROOT, check=False).returncode)
