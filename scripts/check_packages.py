"""Install ketlearn by each supported method, and run it in an empty directory outside the checkout.

Each method compiles the whole project, so this is a release check and is not part of ``check.py``. The
git-based methods see only committed files.
"""

import argparse
import os
import shutil
import subprocess
import sys
import venv
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
COMPARE_ARGUMENTS = ["compare", "iris.csv", "--target", "species", "--budget", "2", "--report", "report.html"]

MANIFEST = """[package]
name = "outside"
edition = "2024"

[dependencies]
ketlearn = {{ git = "{}" }}
"""
PROGRAM = """use ketlearn::data::table::csv::Header;
use ketlearn::models::variational::VariationalClassifier;
use ketlearn::prelude::*;

fn main() -> ketlearn::Result<()> {
    let dataset = Dataset::from_table(Table::read("iris.csv", Header::Auto)?, "species", Task::Auto, &[])?;
    let model = VariationalClassifier::fit(&Default::default(), &dataset, &mut FitContext::default())?;
    let accuracy = model.score(&dataset, &ExecutionContext::default())?;
    println!("training accuracy {accuracy:.3}");
    assert!(accuracy > 0.9);
    Ok(())
}
"""


def run_command(directory: Path, *command: str | Path) -> None:
    """Run ``command`` in ``directory``, and raise on a nonzero exit status."""
    subprocess.run(command, cwd=directory, check=True)


def run_comparison(directory: Path, command: Path) -> None:
    """Run a comparison, and fail unless it writes its report."""
    run_command(directory, command, *COMPARE_ARGUMENTS)
    if "<svg" not in (directory / "report.html").read_text("utf-8"):
        sys.exit("the report has no plot")


def check_pip_install(directory: Path, requirement: str | Path) -> None:
    """Install into a new environment, and use both the command and an estimator."""
    venv.create(directory / "venv", with_pip=True)
    python = directory / "venv" / SCRIPTS / "python"
    run_command(directory, python, "-m", "pip", "install", "--quiet", requirement)
    run_comparison(directory, python.with_name("ketlearn"))
    run_command(
        directory,
        python,
        "-c",
        "import ketlearn as kl; kl.kernel.QuantumSVC().fit([[0], [1], [5], [6]], list('aabb'))",
    )


def check_cargo_install(directory: Path) -> None:
    """Install only the CLI binary."""
    run_command(directory, "cargo", "install", "--quiet", "--git", ROOT.as_uri(), "--root", directory)
    run_comparison(directory, directory / "bin" / "ketlearn")


def check_crate_dependency(directory: Path) -> None:
    """Train a model in an external Rust crate that depends on ketlearn."""
    (directory / "src").mkdir()
    (directory / "src/main.rs").write_text(PROGRAM)
    (directory / "Cargo.toml").write_text(MANIFEST.format(ROOT.as_uri()))
    run_command(directory, "cargo", "run", "--quiet", "--release")


def find_package(dist: Path, pattern: str) -> Path:
    """Return the single package in ``dist`` that matches ``pattern``."""
    matches = list(dist.resolve().glob(pattern))
    if len(matches) != 1:
        sys.exit(f"{dist} must hold one {pattern}; run: maturin build --release --sdist --out {dist}")
    return matches[0]


def main() -> None:
    """Check the selected installation methods."""
    methods: dict[str, Callable[[Path], None]] = {
        "wheel": lambda directory: check_pip_install(directory, find_package(arguments.dist, "*.whl")),
        "sdist": lambda directory: check_pip_install(directory, find_package(arguments.dist, "*.tar.gz")),
        "pip-git": lambda directory: check_pip_install(directory, f"git+{ROOT.as_uri()}"),
        "cargo-git": check_cargo_install,
        "crate": check_crate_dependency,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="+", choices=methods)
    parser.add_argument("--dist", type=Path, default=ROOT / "dist", help="the directory of built packages")
    arguments: argparse.Namespace = parser.parse_args()
    for method in arguments.methods:
        with TemporaryDirectory() as directory:
            shutil.copy(ROOT / "examples/data/iris.csv", directory)
            methods[method](Path(directory))
        print(f"{method}: ok", flush=True)


if __name__ == "__main__":
    main()
