"""No source file exceeds the line limit."""

from tests.support.paths import ROOT

SOURCE_DIRECTORIES = ["benchmarks", "crates", "examples", "python", "scripts", "tests"]
SUFFIXES = {".rs", ".py", ".pyi", ".cu", ".cpp", ".h"}
MAX_LINES = 500


def test_no_source_file_is_too_long():
    sources = [
        path
        for directory in SOURCE_DIRECTORIES
        for path in (ROOT / directory).rglob("*")
        if path.suffix in SUFFIXES
    ]
    assert {path.suffix for path in sources} >= {".rs", ".py", ".pyi", ".cu"}
    line_counts = {str(path.relative_to(ROOT)): len(path.read_bytes().splitlines()) for path in sources}
    assert {name: lines for name, lines in line_counts.items() if lines > MAX_LINES} == {}
