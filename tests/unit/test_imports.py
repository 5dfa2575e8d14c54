"""Data flows one way, and so do the imports."""

import ast
import graphlib

import pytest
from helpers import REPO

PACKAGE = REPO / "src" / "asdsweep"
# A package may import only those before it.
ORDER = [
    "workspace",
    "data",
    "features",
    "backends",
    "frontends",
    "training",
    "selection",
    "detector",
    "runs",
    "challenge",
    "ensemble",
    "jobs",
    "sweep",
    "config",
    "tracking",
    "workflows",
    "api",
    "cli",
]
ONLY_IN = {
    "mlflow": {"tracking"},
    "optuna": {"sweep", "tracking"},
    "hydra": {"config"},
    "omegaconf": {"config"},
    "pytorch_lightning": {"training"},
    "rich": {"cli"},
}


def imports():
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield module, node.module


def test_no_module_is_in_a_cycle():
    graph = graphlib.TopologicalSorter()
    for module, imported in imports():
        graph.add(module, imported)
    assert "asdsweep.cli.main" in list(graph.static_order())


def test_packages_import_only_those_before_them():
    for module, imported in imports():
        own, (top, *other) = module.split(".")[1], imported.split(".")
        if top == "asdsweep" and own in ORDER and other[0] in ORDER:
            assert ORDER.index(other[0]) <= ORDER.index(own), f"{module} imports {imported}"


@pytest.mark.parametrize("library", ONLY_IN)
def test_a_framework_stays_in_its_package(library):
    users = {m.split(".")[1] for m, imported in imports() if imported.split(".")[0] == library}
    assert users == ONLY_IN[library]


def test_only_the_command_line_prints():
    printing = {path.parent.name for path in PACKAGE.rglob("*.py") if " print(" in path.read_text()}
    assert printing == {"cli"}
