"""The rules of the architecture that the import contract cannot state."""

import ast
import graphlib
import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text("utf-8")
    )
    for path in ROOT.glob("sensorgym/**/*.py")
}
SCENES = ["asteroids", "grid_world", "hallway", "maze", "push_block", "soccer", "sorter"]


def imports(tree):
    """Each module of ours that is imported anywhere in a file, with the name taken from it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("sensorgym"):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield (inner, None) if inner in TREES else (node.module, alias.name)


def test_no_files_import_each_other_in_a_circle():
    graph = {name: {module for module, _ in imports(tree)} for name, tree in TREES.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(TREES)


def test_no_package_uses_the_private_attributes_of_another():
    defined, used = {}, set()
    for name, tree in TREES.items():
        package = ".".join(name.split(".")[:2])
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                defined.setdefault(node.name, set()).add(package)
            elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
                defined.setdefault(node.target.id, set()).add(package)
            elif isinstance(node, ast.Attribute):
                is_own = ast.unparse(node.value) in ("self", "cls", "super()")
                if is_own and isinstance(node.ctx, ast.Store):
                    defined.setdefault(node.attr, set()).add(package)
                elif not is_own and node.attr.startswith("_") and not node.attr.endswith("__"):
                    used.add((package, node.attr))
    # Sensors and adapters are descriptions, whose members their own packages may use.
    description = {"_owner", "_set", "_check", "_settings", "_from_settings", "_record"}
    assert used
    assert not {
        (package, attr)
        for package, attr in used
        if package not in defined.get(attr, {package})
        and not (attr in description and package in ("sensorgym.sensors", "sensorgym.scene"))
    }


@pytest.mark.parametrize(
    "path",
    [*(ROOT / f"sensorgym/envs/{name}.py" for name in SCENES), *sorted(ROOT.glob("examples/*.py"))],
    ids=lambda path: path.name,
)
def test_what_is_meant_to_be_copied_imports_only_public_names(path):
    for module, name in imports(ast.parse(path.read_text("utf-8"))):
        public = [
            ast.literal_eval(node.value)
            for node in TREES[module].body
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
        ]
        assert public, module
        assert name in (None, *public[0])


@pytest.mark.parametrize("package", ["sensors", "scene", "viewer", "inspector"])
def test_public_classes_pickle_under_a_public_module(package):
    module = importlib.import_module(f"sensorgym.{package}")
    classes = [it for name in module.__all__ if isinstance(it := getattr(module, name), type)]
    assert classes
    for cls in classes:
        assert cls.__name__ in importlib.import_module(cls.__module__).__all__


def test_every_module_that_declares_public_names_is_in_the_reference():
    listed = re.findall(r"^::: (\S+)", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE)
    documented = {name if name in TREES else name.rpartition(".")[0] for name in listed}
    public = {name for name, tree in TREES.items() if "\n__all__ = " in ast.unparse(tree)}
    assert public == documented
