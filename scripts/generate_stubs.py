"""Generate the type stubs of ``ketlearn._core``, in ``python/ketlearn/_core/``.

PyO3's ``experimental-inspect`` feature embeds a JSON fragment in the extension for each module, class and
function. This script reads them from the installed extension, so unlike ``maturin generate-stubs`` it needs
no Rust build. Run it after ``maturin develop`` when a binding changes. A test fails if a stub is stale.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ketlearn import _core

OUTPUT_DIRECTORY = Path(__file__).resolve().parent.parent / "python/ketlearn/_core"

# Type annotations in the Rust source may use these names. Ruff removes the imports that a stub does not use.
HEADER = """# scripts/generate_stubs.py generates this file from crates/python.

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Final, SupportsFloat, SupportsIndex, TypeAlias, final

from numpy.typing import ArrayLike, NDArray

import ketlearn
from ketlearn import _schema
"""

ALIASES = """
_Inputs: TypeAlias = ArrayLike | ketlearn.States | None
_Weights: TypeAlias = ArrayLike | dict[str, Any] | None
"""

Fragment = dict[str, Any]


def read_fragments() -> list[Fragment]:
    """Read the introspection fragments, each of which follows its length as a little-endian u32."""
    binary, texts = Path(_core.__file__).read_bytes(), set()
    for match in re.finditer(rb'\0\0(?=\{"\w+":)', binary):
        start = match.end()
        text = binary[start : start + int.from_bytes(binary[start - 4 : start], "little")]
        if re.search(rb'"type":"(module|class|function|attribute)"\}\Z', text):
            texts.add(text)
    return sorted(map(json.loads, texts), key=lambda fragment: (fragment["type"], fragment["name"]))


class Generator:
    """Converts introspection fragments to the source of stubs."""

    def __init__(self, fragments: list[Fragment]) -> None:
        self.fragments = fragments
        self.names = {fragment["id"]: fragment["name"] for fragment in fragments if "id" in fragment}

    def list_members(self, parent: Fragment) -> list[Fragment]:
        """Return the members of a module or a class."""
        return [
            fragment
            for fragment in self.fragments
            if fragment.get("parent") == parent["id"] or fragment.get("id") in parent.get("members", [])
        ]

    def format_expression(self, node: Fragment) -> str:
        """Return the source of a type annotation or a decorator."""
        match node:
            case {"type": "name", "id": str(source)} | {"kind": "str", "value": str(source)}:
                return source
            case {"type": "id"}:
                return str(self.names[node["id"]])
            # The numpy crate has no type hints. Annotate any other untyped value in `#[pyo3(signature)]`.
            case {"type": "attribute", "attr": "Incomplete"}:
                return "NDArray[Any]"
            case {"type": "attribute", "attr": "SupportsLenAndGetItem"}:
                return "Sequence"
            case {"type": "attribute", "value": {"id": "ketlearn"}}:
                return f"ketlearn.{node['attr']}"
            case {"type": "attribute"}:
                return str(node["attr"])
            case {"type": "binop"}:
                return f"{self.format_expression(node['left'])} | {self.format_expression(node['right'])}"
            case {"type": "tuple"}:
                return ", ".join(map(self.format_expression, node["elts"]))
            case {"type": "subscript", "value": {"attr": "SupportsGetItem"}, "slice": {"elts": [_, item]}}:
                return f"Sequence[{self.format_expression(item)}]"
            case {"type": "subscript"}:
                return f"{self.format_expression(node['value'])}[{self.format_expression(node['slice'])}]"
            case {"kind": "none"}:
                return "None"
            case {"kind": "ellipsis"}:
                return "..."
            case _:
                return str(node["value"])

    def format_parameter(self, parameter: Fragment) -> str:
        """Return the source of one parameter."""
        source: str = parameter["name"]
        if "annotation" in parameter:
            source += f": {self.format_expression(parameter['annotation'])}"
        if default := parameter.get("default"):
            is_string = default.get("kind") == "str"
            source += f" = {repr(default['value']) if is_string else self.format_expression(default)}"
        return source

    def iterate_lines(self, fragment: Fragment) -> Iterator[str]:
        """Yield the lines that declare a member."""
        name = fragment["name"]
        yield from (f"@{self.format_expression(node)}" for node in fragment.get("decorators", []))
        match fragment["type"]:
            case "module":
                yield f"from ketlearn._core import {name} as {name}"
            case "attribute":
                yield f"{name}: {type(getattr(_core, name)).__name__}"
            case "class":
                members = self.list_members(fragment)
                yield f"class {name}:"
                if any(member["name"] == "__eq__" for member in members):
                    yield "    __hash__: ClassVar[None]  # type: ignore[assignment]"
                yield from (f"    {line}" for member in members for line in self.iterate_lines(member))
            case "function":
                positional_only, positional_or_keyword, keyword_only = (
                    list(map(self.format_parameter, fragment["arguments"].get(kind, [])))
                    for kind in ("posonlyargs", "args", "kwonlyargs")
                )
                parameters = positional_only + ["/"] * (len(positional_only) > 1) + positional_or_keyword
                parameters += ["*", *keyword_only] if keyword_only else []
                result = self.format_expression(fragment["returns"])
                source = f"def {name}({', '.join(parameters)}) -> {result}: ..."
                # `PyDict` has no type arguments, which mypy's strict mode requires.
                yield re.sub(r"\bdict\b(?!\[)", "dict[Any, Any]", source)


def format_stub(source: str, path: Path) -> str:
    """Sort and prune the imports of a stub, and format it."""
    for arguments in (["check", "--fix-only", "--select=F401,I,PYI016"], ["format"]):
        command = [sys.executable, "-m", "ruff", *arguments, "--quiet", "--stdin-filename", str(path)]
        source = subprocess.check_output(command, input=source, encoding="utf-8")
    return source


def generate_stubs() -> dict[Path, str]:
    """Return the content of each stub file."""
    generator, stubs = Generator(read_fragments()), {}
    modules = {fragment["name"]: fragment for fragment in generator.fragments if fragment["type"] == "module"}
    root_classes = [
        member["name"] for member in generator.list_members(modules["_core"]) if member["type"] == "class"
    ]
    for name, module in modules.items():
        members = sorted(generator.list_members(module), key=lambda member: member["type"] != "module")
        lines = [line for member in members for line in generator.iterate_lines(member)]
        if name == "_core":
            path = OUTPUT_DIRECTORY / "__init__.pyi"
            lines.append(ALIASES)
        else:
            path = OUTPUT_DIRECTORY / f"{name}.pyi"
            lines.insert(0, f"from ketlearn._core import {', '.join(root_classes)}")
        stubs[path] = format_stub("\n".join([HEADER, *lines]), path)
    return stubs


if __name__ == "__main__":
    for stub_path, content in generate_stubs().items():
        stub_path.write_text(content, encoding="utf-8")
