"""Build the API reference from the source: for Python in target/reference, and for Rust in target/doc.

It needs the package with its ``test`` extra, since every module is imported.
"""

import pkgutil
import subprocess
import warnings
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pdoc
import pdoc.doc
import pdoc.render

import ketlearn

ROOT = Path(__file__).resolve().parent.parent
MODULES = ["ketlearn"] + [
    f"ketlearn.{module.name}" for module in pkgutil.iter_modules(ketlearn.__path__) if module.name[0] != "_"
]


def list_ketlearn_members(cls: pdoc.doc.Class) -> list[pdoc.doc.Doc[Any]]:
    """Return the members of ``cls`` that ketlearn defines, including inherited ones."""
    return [member for member in cls.members.values() if member.taken_from[0].startswith("ketlearn")]


def build_python(output_directory: Path) -> None:
    """Write a page for each public module."""
    pdoc.render.configure(
        docformat="numpy", show_source=False, footer_text=f"ketlearn {ketlearn.__version__}"
    )
    # pdoc omits members inherited from private modules, such as a circuit's gate methods.
    with (
        patch.object(pdoc.doc.Class, "own_members", property(list_ketlearn_members)),
        warnings.catch_warnings(),
    ):
        # Annotations that pdoc cannot evaluate are shown verbatim.
        warnings.filterwarnings("ignore", "Error parsing type annotation")
        pdoc.pdoc(*MODULES, output_directory=output_directory)


def main() -> None:
    """Build both references, and print the paths of their index pages."""
    build_python(ROOT / "target/reference")
    subprocess.run(["cargo", "doc", "--workspace", "--no-deps"], cwd=ROOT, check=True)
    print("Python: target/reference/index.html\nRust: target/doc/ketlearn/index.html")


if __name__ == "__main__":
    main()
