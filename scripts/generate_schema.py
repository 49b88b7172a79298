"""Generate ``python/ketlearn/_schema.py``, the types of the Rust structs that models take and return.

Run it after ``maturin develop`` when a hyperparameter or attribute struct changes. A test fails if the file
is stale.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

from ketlearn import _core

OUTPUT_PATH = Path(__file__).resolve().parent.parent / "python/ketlearn/_schema.py"

HEADER = '''"""The Rust structs that models take and return. scripts/generate_schema.py generates this file."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict
'''

SCALAR_TYPES = {"boolean": "bool", "integer": "int", "null": "None", "number": "float", "string": "str"}

Schema = dict[str, Any]


class Generator:
    """Converts JSON Schema definitions to Python declarations, each after those that it refers to."""

    def __init__(self, definitions: dict[str, Schema]) -> None:
        self.definitions = definitions
        self.declarations: dict[str, str] = {}

    def declare(self, name: str, schema: Schema) -> str:
        """Declare a named type, and return its name."""
        if name in self.declarations:
            return name
        variants = schema.get("oneOf", [])
        if variants and all("kind" in variant.get("properties", {}) for variant in variants):
            # A flattened enum: each variant's fields are a separate struct from the shared fields.
            for variant in variants:
                self.declare_struct(f"{variant['properties']['kind']['const']}Params", variant)
            self.declare_struct(name, schema)
        elif schema.get("type") == "object":
            self.declare_struct(name, schema)
        else:
            self.declarations[name] = f"{name}: TypeAlias = {self.format_type(schema, name)}"
        return name

    def declare_struct(self, name: str, schema: Schema) -> str:
        """Declare a ``TypedDict`` without the tag ``kind``, and return its name."""
        inherited = self.definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}
        properties = inherited.get("properties", {}) | schema.get("properties", {})
        fields = [
            f"    {key}: {self.format_type(value, name + to_class_name(key))}"
            for key, value in properties.items()
            if key != "kind"
        ]
        self.declarations[name] = "\n".join([f"class {name}(TypedDict):", *(fields or ["    pass"])])
        return name

    def format_type(self, schema: Schema | bool, name: str) -> str:
        """Return the annotation for a schema. ``name`` is the prefix of any anonymous struct in it."""
        if isinstance(schema, bool):
            return "Any"
        if "$ref" in schema:
            reference = schema["$ref"].rpartition("/")[2]
            return self.declare(reference, self.definitions[reference])
        if variants := schema.get("oneOf") or schema.get("anyOf"):
            constants = [repr(variant["const"]) for variant in variants if "const" in variant]
            others = [self.format_type(variant, name) for variant in variants if "const" not in variant]
            return " | ".join([f"Literal[{', '.join(constants)}]"] * bool(constants) + others)
        if "enum" in schema:
            return f"Literal[{', '.join(map(repr, schema['enum']))}]"
        match schema.get("type"):
            case None:
                return "Any"
            case list(types):
                return " | ".join(self.format_type(schema | {"type": each}, name) for each in types)
            case "array":
                return f"Sequence[{self.format_type(schema['items'], name)}]"
            case "object":
                keys = list(schema["properties"])
                return self.declare_struct(
                    name + (to_class_name(keys[0]) if len(keys) == 1 else "Fields"), schema
                )
            case scalar:
                return SCALAR_TYPES[scalar]


def to_class_name(key: str) -> str:
    """Convert a snake_case key to CamelCase."""
    return key.title().replace("_", "")


def generate_source() -> str:
    """Return the formatted content of the file."""
    generator = Generator(_core.Model.generate_schemas())
    for name, schema in generator.definitions.items():
        generator.declare(name, schema)
    source = "\n\n".join([HEADER, *generator.declarations.values()])
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(OUTPUT_PATH)]
    return subprocess.check_output(command, input=source, text=True)


if __name__ == "__main__":
    OUTPUT_PATH.write_text(generate_source(), encoding="utf-8")
