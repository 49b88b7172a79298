"""Discovery of the library's classes, so that new ones are tested automatically."""

import inspect
import pkgutil
from importlib import import_module

import ketlearn as kl


def discover_exported_classes():
    """Yield the classes of each of ketlearn's packages."""
    for package in pkgutil.iter_modules(kl.__path__):
        if package.ispkg:
            members = inspect.getmembers(import_module(f"ketlearn.{package.name}"), inspect.isclass)
            yield from (cls for _, cls in members)
