"""A family's settings as plain JSON, and the fingerprint of its code."""

import ast
import inspect
import sys
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from asdsweep.errors import require
from asdsweep.models.custom import Custom
from asdsweep.models.family import Family
from asdsweep.settings import locate, validate
from asdsweep.workspace.files import fingerprint

_OWN = ("asdsweep.models", "asdsweep.scoring.aggregations", "asdsweep.scoring.distances")


def family_from(spec: dict[str, Any]) -> Family:
    fields = dict(spec)
    target = fields.pop("_target_")
    kind = locate(target)
    if isinstance(kind, type) and issubclass(kind, Family):
        return validate(kind, fields, "model.")
    return validate(Custom, Custom.sort_keys(target, fields), "model.")


def spec_of(family: Family) -> dict[str, Any]:
    return {"_target_": f"{type(family).__module__}.{type(family).__qualname__}", **asdict(family)}


def code_key(family: Family) -> str:
    """Changes with the syntax of the model's modules, but not with comments or formatting."""
    modules: dict[str, str] = {}
    todo = [sys.modules[cls.__module__] for cls in family.classes()]
    while todo:
        module = todo.pop()
        if module.__name__ not in modules:
            modules[module.__name__], imported = _read(module)
            todo += [other for other in imported if _belongs_with(other, module)]
    ours = {name: code for name, code in modules.items() if name.startswith("asdsweep.")}
    theirs = {name: code for name, code in modules.items() if name not in ours}
    return fingerprint(ours) + (f"+{fingerprint(theirs)}" if theirs else "")


def require_same_code(spec: dict[str, Any], key: str) -> None:
    """Our own models stay true to their saved weights. A user's may have been edited since."""
    if "+" in key:
        family = family_from(spec)
        require(
            code_key(family).partition("+")[2] == key.partition("+")[2],
            f"the code of {family.name} has changed since training. Restore it, or sweep again.",
        )


@cache
def _read(module: ModuleType) -> tuple[str, list[ModuleType]]:
    tree = ast.parse(Path(inspect.getfile(module)).read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    names = _imports(tree, module.__package__)
    return ast.unparse(tree), [sys.modules[name] for name in names if name in sys.modules]


def _imports(tree: ast.Module, package: str | None) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _belongs_with(imported: ModuleType, importer: ModuleType) -> bool:
    """Whether `imported` is model code too, and not a library."""
    if imported.__name__.startswith("asdsweep."):
        return imported.__name__.startswith(_OWN)
    file = getattr(imported, "__file__", None) or ""
    same_package = imported.__name__.split(".")[0] == importer.__name__.split(".")[0]
    installed = "site-packages" in file or file.startswith((sys.prefix, sys.base_prefix))
    return file.endswith(".py") and (same_package or not installed)
