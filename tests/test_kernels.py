"""The cache of compiled kernels, in processes of their own, and running without the compiler."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from sensorgym._numba import kernel

PARTS = """
from sensorgym._numba import helper
GAIN = {gain}
@helper
def inner(x):
    return x * GAIN + {offset}
@helper
def outer(x):
    return inner(x)
"""
MAIN = """
import sys
import numpy as np
from parts import outer
from sensorgym._numba import kernel
@kernel
def total(values):
    return outer(values[0])
results = [int(total(np.array([3], dtype))) for dtype in sys.argv[1:] or ["i8"]]
print(*results, "loaded" if total.stats.cache_hits else "compiled")
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "parts.py").write_text(PARTS.format(gain=2, offset=1))
    (tmp_path / "main.py").write_text(MAIN)
    return tmp_path


def start(folder, *args, before=""):
    variables = {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", f"{before}\nimport main", *args]
    return subprocess.Popen(
        command, cwd=folder, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    )


def run(*args, **options):
    return start(*args, **options).communicate()[0].strip()


def test_a_change_to_a_helper_or_a_constant_in_another_file_compiles_again(project):
    assert [run(project), run(project)] == ["7 compiled", "7 loaded"]
    for gain, offset, expected in ((2, 5, "11 compiled"), (4, 5, "17 compiled")):
        (project / "parts.py").write_text(PARTS.format(gain=gain, offset=offset))
        assert run(project) == expected
    assert len(list(project.rglob("*.nbc"))) == 1


def test_processes_that_compile_at_once_leave_a_cache_that_works(project):
    dtypes = ["u1", "i2", "i4", "i8", "f4", "f8"]
    for process in [start(project, dtype) for dtype in dtypes]:
        assert process.communicate()[0] == "7 compiled\n"
    assert len(list(project.rglob("*.nbc"))) == 6
    assert run(project, *dtypes) == "7 7 7 7 7 7 loaded"


def test_a_damaged_cache_file_is_replaced(project):
    run(project)
    (file,) = project.rglob("*.nbc")
    whole = file.read_bytes()
    for damaged in (b"", whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]):
        file.write_bytes(damaged)
        assert run(project) == "7 compiled"
    assert run(project) == "7 loaded"


def test_a_full_disk(project):
    pytest.importorskip("resource")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(project, before=limit) == "7 compiled"
    assert not [path for path in (project / "cache").rglob("*") if path.is_file()]


def test_no_folder_that_can_be_written(project):
    refuse = """
from numba.core import caching
def refuse(self):
    raise OSError("read-only")
caching._CacheLocator.ensure_cache_path = refuse
"""
    assert run(project, before=refuse) == "7 compiled"
    assert not list(project.rglob("*.nbc"))


def test_the_released_readings_without_the_compiler():
    tests = "tests/compatibility/test_0_1_0.py::test_seeded_readings_are_unchanged"
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-W", "error::RuntimeWarning", tests],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("thresholds", [(700, 10, 10), (0, 3, 4)])
def test_compiling_leaves_the_garbage_collector_as_it_was_even_when_it_fails(thresholds):
    before = gc.get_threshold()
    gc.set_threshold(*thresholds)
    try:
        expected = gc.get_threshold()
        with pytest.raises(numba.TypingError):
            kernel(lambda number: number.missing)(1)
        assert gc.get_threshold() == expected
    finally:
        gc.set_threshold(*before)
