"""Every public Python item is documented and appears in the API reference."""

import inspect
import re
from functools import cached_property
from importlib import import_module

import ketlearn as kl
from scripts.build_reference import MODULES, build_python

# A numpydoc entry followed by a description line.
ENTRY = re.compile(r"^(\w+(?:, \w+)*)(?: : .*)?\n    \S", re.MULTILINE)
# These classes are only returned by the library, so their constructors are undocumented.
RETURN_ONLY_CLASSES = {kl.Comparison, kl.Expression, kl.Program, kl.Pullback}


def list_public_items(module):
    defined_names = [
        name for name, item in vars(module).items() if getattr(item, "__module__", "") == module.__name__
    ]
    items = [getattr(module, name) for name in getattr(module, "__all__", defined_names) if name[0] != "_"]
    return [item for item in items if inspect.isclass(item) or inspect.isroutine(item)]


ITEMS = {item for name in MODULES for item in list_public_items(import_module(name))}
CLASSES = {item for item in ITEMS if inspect.isclass(item)}


def list_ketlearn_bases(cls):
    return [base for base in cls.__mro__ if base.__module__.startswith("ketlearn")]


def get_docstring(item):
    """Return the docstring, or "" if it is the generated signature of a dataclass or named tuple."""
    text = inspect.cleandoc(item.__doc__ or "")
    return "" if text.startswith(f"{item.__name__}(") else text


def test_every_public_item_has_docstring():
    missing = [item.__name__ for item in [*map(import_module, MODULES), *ITEMS] if not get_docstring(item)]
    for cls in CLASSES:
        for name in {name for base in list_ketlearn_bases(cls) for name in vars(base) if name[0] != "_"}:
            member = getattr(cls, name)
            is_code = inspect.isroutine(member) or inspect.isgetsetdescriptor(member)
            if (is_code or isinstance(member, property | cached_property)) and not inspect.getdoc(member):
                missing.append(f"{cls.__name__}.{name}")
    assert len(ITEMS) > 150
    assert missing == []


def get_documented_names(cls):
    """Return the names that have a docstring entry or are quoted in the docstring's introduction.

    Includes names from base classes, and from items whose parameters the docstring refers to.
    """
    if cls.__module__ == "ketlearn._core":
        # Native classes have rustdoc comments, which have no numpydoc entries.
        return set(re.findall(r"\w+", get_docstring(cls)))
    names = set()
    for text in map(get_docstring, list_ketlearn_bases(cls) if inspect.isclass(cls) else [cls]):
        introduction = text.split("\n---")[0]
        names |= {name for entry in ENTRY.findall(text) for name in entry.split(", ")}
        names |= set(re.findall(r"``(\w+)(?:=\w+)?``", introduction))
        for other in re.findall(r"parameters[^.]*?`(\w+)`(?!`)", introduction):
            names = names.union(*(get_documented_names(item) for item in ITEMS if item.__name__ == other))
    return names


def test_every_constructor_parameter_is_documented():
    missing = {}
    for cls in CLASSES - RETURN_ONLY_CLASSES:
        if not issubclass(cls, Exception):
            parameters = inspect.signature(cls).parameters.values()
            documented_names = {
                parameter.name
                for parameter in parameters
                if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            }
            if undocumented := {name for name in documented_names if name[0] != "_"} - get_documented_names(
                cls
            ):
                missing[cls.__name__] = sorted(undocumented)
    assert missing == {}


def test_reference_shows_native_classes_and_inherited_methods(tmp_path):
    build_python(tmp_path)
    for page, names in {
        "ketlearn": ["Program.vjp", "Pullback.jvp", "Circuit.ry", "Circuit.measure"],
        "ketlearn/cluster": ["QMeans.fit", "QMeans.save"],
    }.items():
        text = (tmp_path / f"{page}.html").read_text("utf-8")
        assert [name for name in names if f'id="{name}"' not in text] == []
