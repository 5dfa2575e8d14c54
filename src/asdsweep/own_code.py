"""The fingerprint of a user's own code."""

import ast
import inspect
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from asdsweep.errors import UserError
from asdsweep.workspace.files import fingerprint


def code_key(classes: Sequence[type]) -> str:
    """Changes with the syntax of their modules and of the user's that these import.

    Comments, docstrings and formatting don't change it.
    """
    modules: dict[str, str] = {}
    todo = [sys.modules[cls.__module__] for cls in classes]
    while todo:
        module = todo.pop()
        if module.__name__ not in modules:
            modules[module.__name__], names = _parse(_source(module), module.__package__)
            imported = (sys.modules[name] for name in names if name in sys.modules)
            todo += [other for other in imported if _belongs_with(other, module)]
    return fingerprint(modules) if modules else ""


def is_installed(module: ModuleType) -> bool:
    file = getattr(module, "__file__", None) or ""
    return "site-packages" in file or file.startswith((sys.prefix, sys.base_prefix))


def _source(module: ModuleType) -> bytes:
    try:
        return Path(inspect.getfile(module)).read_bytes()
    except (TypeError, OSError) as error:
        raise UserError(f"{module.__name__} has no source file. Put your class in one.") from error


@lru_cache(maxsize=256)
def _parse(source: bytes, package: str | None) -> tuple[str, list[str]]:
    """The code without its docstrings, and the names that it imports."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        documented = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if documented and ast.get_docstring(node):  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return ast.unparse(tree), list(_imports(tree, package))


def _imports(tree: ast.Module, package: str | None) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _belongs_with(imported: ModuleType, importer: ModuleType) -> bool:
    """Whether `imported` is the user's code too, and not a library."""
    file, package = getattr(imported, "__file__", None) or "", imported.__name__.split(".")[0]
    own = package == importer.__name__.split(".")[0] or not is_installed(imported)
    return file.endswith(".py") and package != "asdsweep" and own
