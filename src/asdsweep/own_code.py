"""The fingerprint of a user's own code."""

import ast
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, resolve_name
from pathlib import Path

from asdsweep.errors import UserError
from asdsweep.settings import importing_from_here
from asdsweep.workspace.files import fingerprint


def code_key(classes: Sequence[type]) -> str:
    """Changes with the syntax of their modules and of the user's that these import.

    Comments, docstrings and formatting don't change it.
    """
    modules: dict[str, str] = {}
    todo = [sys.modules[cls.__module__].__spec__ for cls in classes]
    with importing_from_here():
        while todo:
            if not (module := todo.pop()) or not module.origin:
                raise UserError("your class has no source file. Put it in one, and import it.")
            if module.name not in modules:
                modules[module.name], names = _parse(
                    Path(module.origin).read_bytes(), module.parent
                )
                todo += filter(None, (_own_module(name, module) for name in names))
    return fingerprint(modules) if modules else ""


def is_installed(file: str | None) -> bool:
    return not file or "site-packages" in file or file.startswith((sys.prefix, sys.base_prefix))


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


def _own_module(name: str, importer: ModuleSpec) -> ModuleSpec | None:
    """None for a library, and for a name in a module. It need not have been imported yet."""
    top = name.partition(".")[0]
    with suppress(ImportError, ValueError):
        if top == "asdsweep" or not (package := find_spec(top)):
            return None
        place = package.origin or next(iter(package.submodule_search_locations or ()), None)
        if top == importer.name.partition(".")[0] or not is_installed(place):
            found = find_spec(name)
            return found if found and str(found.origin).endswith(".py") else None
    return None
