"""Dependencies point one way, and no module reaches into another's objects."""

import ast
import graphlib
from pathlib import Path

import hedgerow as hr

PACKAGE = Path(hr.__file__).parent
MODULES = {
    ".".join(["hedgerow", *path.relative_to(PACKAGE).with_suffix("").parts]).removesuffix(
        ".__init__"
    ): ast.parse(path.read_text())
    for path in PACKAGE.rglob("*.py")
}
# Named tuples and Dask document these in spite of the underscore.
DOCUMENTED = {"_replace", "_asdict", "_meta"}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in inner)


def test_no_import_cycles():
    # The package's own list of names is lazy, and is the registry of what a file may hold.
    graph = {name: set(imports(tree)) - {"hedgerow"} for name, tree in MODULES.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(MODULES)


def test_no_module_uses_the_private_names_of_another():
    strays = []
    for name, tree in MODULES.items():
        private = [
            node
            for node in ast.walk(tree)
            if isinstance(node, ast.Attribute) and node.attr.startswith("_")
        ]
        own = {node.attr for node in private if ast.unparse(node.value) in ("self", "super()")}
        own |= {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
        strays += [
            f"{name}: {ast.unparse(node)}"
            for node in private
            if node.attr not in own | DOCUMENTED and not node.attr.startswith("__")
        ]
    assert strays == []
