"""Examples in the README and the manual run, links resolve, and documented limits match the source."""

import doctest
import os
import re
import shutil
import subprocess
import sysconfig

import pytest

from tests.support.paths import ROOT

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
TEXTS = {page: page.read_text("utf-8") for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}


def get_code_blocks(page, *languages):
    return [(language, code) for language, code in BLOCK.findall(TEXTS[page]) if language in languages]


def get_commands(page):
    """Return the page's `ketlearn` command lines, except those that require a GPU."""
    script = "".join(code for _, code in get_code_blocks(page, "sh")).replace(
        "cargo run --release --", "ketlearn"
    )
    return "\n".join(line for line in re.findall(r"^ketlearn .*", script, re.MULTILINE) if "cuda" not in line)


@pytest.fixture
def example_directory(tmp_path, monkeypatch):
    # Examples may read the example data, and write files.
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("example_directory")
@pytest.mark.parametrize(
    "page", [p for p in TEXTS if get_code_blocks(p, "python", "pycon")], ids=lambda p: p.name
)
def test_python_examples_run(page):
    namespace = {}
    for language, code in get_code_blocks(page, "python", "pycon"):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            session = doctest.DocTestParser().get_doctest(code, namespace, page.name, page.name, 0)
            assert not doctest.DocTestRunner(verbose=False).run(session, clear_globs=False).failed
            namespace = session.globs


@pytest.mark.skipif(os.name == "nt", reason="the examples are for a POSIX shell")
@pytest.mark.usefixtures("example_directory")
@pytest.mark.parametrize("script", sorted(set(map(get_commands, TEXTS)) - {""}), ids=lambda s: s.split()[1])
def test_shell_examples_run(script, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    result = subprocess.run(["bash", "-eo", "pipefail", "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_every_code_block_language_is_tested():
    """Rust examples belong in rustdoc. Each ``py`` block is run by the tests of its feature."""
    languages = {language for text in TEXTS.values() for language, _ in BLOCK.findall(text)}
    assert languages <= {"python", "pycon", "py", "sh", "text"}
    assert [page.name for page in TEXTS if get_code_blocks(page, "py")] == ["deep.md", "distributed.md"]


def get_anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).replace(" ", "-").lower() for heading in headings}


def test_links_resolve_and_no_page_or_image_is_orphaned():
    broken_links, linked_pages = [], set()
    for page, text in TEXTS.items():
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
            target = (page.parent / path).resolve() if path else page
            linked_pages.add(target)
            if not target.exists() or (anchor and anchor not in get_anchors(target)):
                broken_links.append(f"{page.name}: {path}#{anchor}")
    assert broken_links == []
    assert {path.resolve() for path in ROOT.glob("docs/**/*.*")} - linked_pages == set()


def test_documented_limits_match_source_constants():
    page = ROOT / "docs/limits.md"
    rows = re.findall(r"\| ([\d,^e]+)[^|]*\| \[`(\w+)`\]\((.*?)\) \|$", TEXTS[page], re.MULTILINE)
    assert len(rows) == TEXTS[page].count("](../crates/") > 40
    for documented, name, path in rows:
        source = (page.parent / path).read_text("utf-8")
        value = re.search(rf"const {name}: .* = (.*);", source)[1]
        actual = eval(re.sub(r"u64| as f64", "", value))
        first = actual[0] if isinstance(actual, list) else actual
        assert eval(documented.replace(",", "").replace("^", "**")) == first, f"{name} in {path}"
