"""The generated type declarations match the installed extension."""

from scripts import generate_schema, generate_stubs


def test_stubs_are_current():
    stubs = generate_stubs.generate_stubs()
    assert set(stubs) == set(generate_stubs.OUTPUT_DIRECTORY.glob("*.pyi"))
    stale = [path.name for path, expected in stubs.items() if path.read_text(encoding="utf-8") != expected]
    assert not stale, "run scripts/generate_stubs.py"


def test_schema_is_current():
    actual = generate_schema.OUTPUT_PATH.read_text(encoding="utf-8")
    assert actual == generate_schema.generate_source(), "run scripts/generate_schema.py"
