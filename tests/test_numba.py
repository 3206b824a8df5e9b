"""The cache of compiled kernels, in processes of their own, and running without the compiler."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PARTS = """
from sensorgym._jit import helper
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
from sensorgym._jit import kernel
@kernel
def total(values):
    return outer(values[0])
results = [int(total(np.array([3], dtype))) for dtype in sys.argv[1:] or ["i8"]]
print(*results, "loaded" if total.stats.cache_hits else "compiled")
"""
# Root ignores file modes unless it gives up the capability to do so.
AS_USER = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
IS_ROOT = os.name == "posix" and os.geteuid() == 0


@pytest.fixture
def project(tmp_path):
    (tmp_path / "parts.py").write_text(PARTS.format(gain=2, offset=1))
    (tmp_path / "main.py").write_text(MAIN)
    return tmp_path


def start(folder, *args, before="", cache="cache", prefix=()):
    """Run main.py. ``cache`` is NUMBA_CACHE_DIR, and the user's cache folder is ``home``."""
    variables = {
        "NUMBA_CACHE_DIR": cache and str(folder / cache),
        "XDG_CACHE_HOME": str(folder / "home"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    command = [*prefix, sys.executable, "-c", f"{before}\nimport main", *args]
    return subprocess.Popen(
        command, cwd=folder, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    )


def run(*args, **options):
    return start(*args, **options).communicate()[0].strip()


@pytest.fixture
def lock():
    """A function that makes a folder read-only, and returns a `run` that has to respect that."""
    prefix = AS_USER if IS_ROOT else []
    if sys.platform != "linux" or (IS_ROOT and not shutil.which("setpriv")):
        pytest.skip("needs Linux, and setpriv for root")
    locked = []

    def lock(folder):
        locked.extend([folder, *folder.rglob("*")])
        for path in locked:
            path.chmod(0o555)
        probe = subprocess.run([*prefix, "test", "!", "-w", folder], capture_output=True)
        if probe.returncode:
            pytest.skip("this user can write to any folder")
        return functools.partial(run, prefix=prefix)

    yield lock
    for path in locked:
        path.chmod(0o755)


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


def test_a_long_wait_for_the_compiler_is_explained_once(project):
    impatient = (
        "import sys, sensorgym._base.compile_watch as watch\n"
        "sys.stderr, watch._PATIENCE = sys.stdout, 0"
    )
    notice, result = run(project, "i8", "f8", before=impatient).splitlines()
    assert notice.startswith("sensorgym is compiling") and result == "7 7 compiled"
    assert run(project, before=impatient) == "7 loaded"


@pytest.mark.parametrize("is_on", [True, False])
@pytest.mark.parametrize("offset", [1, "None"])
def test_the_garbage_collector_is_left_as_it_was_even_if_compiling_fails(project, is_on, offset):
    (project / "parts.py").write_text(PARTS.format(gain=2, offset=offset))
    before = f"import atexit, gc\n{is_on} or gc.disable()\n"
    before += "atexit.register(lambda: print(gc.isenabled()))"
    assert run(project, before=before).split() == ["7", "compiled"] * (offset == 1) + [str(is_on)]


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


def test_no_folder_that_can_be_written(project, lock):
    assert lock(project)(project, cache="") == "7 compiled"
    assert not list(project.rglob("*.nbc"))


@pytest.mark.parametrize(("written", "read"), [("", ""), ("cache", "cache"), ("", "cache")])
def test_a_read_only_cache_is_loaded(project, lock, written, read):
    assert run(project, cache=written) == "7 compiled"
    assert lock(project)(project, cache=read) == "7 loaded"


def test_what_a_read_only_package_lacks_goes_to_the_users_cache(project, lock):
    run(project, cache="")
    run_locked = lock(project / "__pycache__")
    assert [run_locked(project, "f8", cache="") for _ in range(2)] == ["7 compiled", "7 loaded"]
    assert run_locked(project, "i8", cache="") == "7 loaded"
    assert len(list((project / "home").rglob("*.nbc"))) == 1


def test_a_new_cache_folder_starts_empty(project):
    assert [run(project, cache=""), run(project)] == ["7 compiled", "7 compiled"]


# Each of these changes a private part of numba, as a later release might.
CHANGED_AT_IMPORT = """
import builtins
def refuse(name, scope=None, *args, real=builtins.__import__, **kwargs):
    if name.startswith("numba.core.") and (scope or {}).get("__name__") == "sensorgym._numba":
        raise ImportError(name)
    return real(name, scope, *args, **kwargs)
builtins.__import__ = refuse
"""
CHANGED_AT_CONSTRUCTION = """
from numba.core.dispatcher import Dispatcher
from numba.core.caching import NullCache
class Slotted:
    __slots__ = ()
    cache_path = None
    load_overload, save_overload = NullCache.load_overload, NullCache.save_overload
Dispatcher._cache = property(lambda self: Slotted(), lambda self, value: None)
"""
CHANGED_ARGUMENTS = """
import inspect, textwrap
from numba.core import caching, dispatcher
code = textwrap.dedent(inspect.getsource(dispatcher.Dispatcher.compile))
exec(code.replace("_overload(sig,", "_overload(sig, None,"), vars(dispatcher), scope := {})
dispatcher.Dispatcher.compile = scope["compile"]
caching.NullCache.load_overload = caching.NullCache.save_overload = lambda *args: None
"""
CHANGED_AT_LOAD = "from numba.core.compiler import CompileResult; del CompileResult._rebuild"
CHANGED_AT_SAVE = "from numba.core.compiler import CompileResult; del CompileResult._reduce"


@pytest.mark.parametrize(
    "change",
    [CHANGED_AT_IMPORT, CHANGED_AT_CONSTRUCTION, CHANGED_ARGUMENTS, CHANGED_AT_SAVE],
    ids=["import", "construction", "arguments", "save"],
)
def test_a_numba_that_the_cache_cannot_save_from_compiles_as_usual(project, change):
    assert run(project, before=change) == "7 compiled"
    assert not list(project.rglob("*.nbc"))


@pytest.mark.parametrize(
    "change",
    [CHANGED_AT_IMPORT, CHANGED_ARGUMENTS, CHANGED_AT_LOAD],
    ids=["import", "arguments", "load"],
)
def test_a_numba_that_the_cache_cannot_load_into_compiles_as_usual(project, change):
    run(project)
    assert run(project, before=change) == "7 compiled"
    assert run(project) == "7 loaded"


@pytest.mark.parametrize(
    "definition",
    [
        "TABLE = np.full(2000, 0); TABLE[999] = {}\ndef read(): return TABLE[999]",
        "import parts; parts.GAIN = {}\ndef read(): return parts.GAIN",
        "Kind = enum.IntEnum('Kind', dict(A={}))\ndef read(): return Kind.A.value",
        "read = (lambda gain: lambda: gain)({})",
        "def inner(gain={}): return gain\ninner = helper(inner)\ndef read(): return inner()",
    ],
    ids=["array", "module", "enum", "closure", "default"],
)
def test_a_change_to_any_kind_of_constant_compiles_again(project, definition):
    main = f"""
import enum
import numpy as np
from sensorgym._jit import helper, kernel
{definition}
read = kernel(read)
print(read(), "loaded" if read.stats.cache_hits else "compiled")
"""
    for value, expected in (1, "1 compiled"), (1, "1 loaded"), (2, "2 compiled"):
        (project / "main.py").write_text(main.format(value))
        assert run(project) == expected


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
