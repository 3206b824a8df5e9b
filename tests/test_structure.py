"""The rules of the architecture that the import contract cannot state."""

import ast
import graphlib
import importlib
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
SCENES += ["food_collector", "platformer", "racer"]
EXAMPLES = sorted(ROOT.glob("examples/**/*.py"))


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
    description |= {"_least_size"}
    homes = [f"sensorgym.{name}" for name in ("core", "sensors", "modifiers", "scene")]
    assert used
    assert not {
        (package, attr)
        for package, attr in used
        if package not in defined.get(attr, {package})
        and not (attr in description and package in homes)
        and package != "sensorgym._numba"  # Those that it uses are numba's.
    }


def test_only_one_module_imports_numba():
    def packages(tree):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]

    users = [name for name, tree in TREES.items() if {"numba", "llvmlite"} & {*packages(tree)}]
    assert users == ["sensorgym._numba"]


def test_built_ins_know_only_their_batch_of_the_machinery_that_steps_them():
    machinery = {"binding", "stage", "suite", "step_inputs", "world_access", "skipping"}
    ours = [
        name for name in TREES if name.startswith(("sensorgym.sensors.", "sensorgym.modifiers."))
    ]
    assert len(ours) > 30
    for name in ours:
        assert not machinery & {module.rpartition(".")[2] for module, _ in imports(TREES[name])}, (
            name
        )
        assert "batch._" not in ast.unparse(TREES[name]), name


def test_every_built_in_is_a_batch_sensor_and_every_modifier_has_a_transform():
    from sensorgym import sensors

    exported = [getattr(sensors, name) for name in sensors.__all__]
    kinds = [it for it in exported if isinstance(it, type) and issubclass(it, sensors.Sensor)]
    assert [it for it in kinds if not issubclass(it, sensors.BatchSensor)] == [sensors.Sensor]
    modifiers = sensors.Sensor._modifiers.values()
    assert modifiers
    assert all(it.transform is not sensors.Modifier.transform for it in modifiers)


@pytest.mark.parametrize(
    "path",
    [
        *(ROOT / f"sensorgym/envs/{name}.py" for name in SCENES),
        *EXAMPLES,
    ],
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
