import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def run_program(tmp_path):
    """Runs code beside a package whose kernel calls a kernel that reads a constant."""
    package = tmp_path / "package"
    package.mkdir()
    header = "from lib._jit import jit\n"
    files = {
        "__init__": "",
        "constants": "STEP = 1\n",
        "inner": header + "from . import constants\n@jit\ndef inner(): return constants.STEP\n",
        "outer": header + "from package.inner import inner\n@jit\ndef outer(): return inner()\n",
    }
    for name, text in files.items():
        (package / f"{name}.py").write_text(text, encoding="utf-8")

    def run_program(code="", cache=tmp_path / "cache"):
        code += "\nfrom package.outer import outer\nprint(outer(), len(outer.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        command = [sys.executable, "-B", "-c", code]
        return subprocess.check_output(
            command, cwd=tmp_path, env=environment, text=True, timeout=300
        ).split()

    return run_program


def test_the_cache_is_used_until_a_distant_import_changes(run_program, tmp_path):
    assert run_program() == ["1", "0"]
    assert run_program() == ["1", "1"]
    (tmp_path / "package/constants.py").write_text("STEP = 2\n", encoding="utf-8")
    assert run_program() == ["2", "0"]
    assert not list((tmp_path / "package").rglob("*.nbi"))


def test_an_edit_during_a_session_does_not_poison_the_cache(run_program):
    edit = "import package.inner\nopen('package/constants.py', 'w').write('STEP = 3')"
    assert run_program(edit) == ["1", "0"]
    assert run_program() == ["3", "0"]


def test_kernels_run_where_no_cache_can_be_written(run_program, tmp_path):
    assert run_program(cache=tmp_path / "package/outer.py/cache") == ["1", "0"]


@pytest.mark.parametrize("pattern", ["*.nbc", "*.nbi"])
@pytest.mark.parametrize("length", [0, 40])
def test_a_truncated_cache_file_is_recompiled_and_replaced(run_program, tmp_path, pattern, length):
    run_program()
    for file in (tmp_path / "cache").rglob(pattern):
        file.write_bytes(file.read_bytes()[:length])
    assert run_program() == ["1", "0"]
    assert run_program() == ["1", "1"]


@pytest.mark.skipif(os.name != "posix", reason="needs RLIMIT_FSIZE")
def test_a_failed_cache_write_does_not_fail_the_call(run_program):
    assert run_program(
        "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))"
    ) == [
        "1",
        "0",
    ]
    assert run_program() == ["1", "0"]


def test_bounds_checking_has_its_own_cache(run_program, monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "0")
    run_program()
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    assert run_program() == ["1", "0"]


WAIT_FOR_OTHER_PROCESS = """
import os, pathlib, time, package.outer
pathlib.Path(f"ready-{os.getpid()}").touch()
while len(list(pathlib.Path().glob("ready-*"))) < 2:
    time.sleep(0.01)
"""
HOLD_LOCK = """
import package.outer
with package.outer.outer._cache.lock():
    print(flush=True)
    input()
"""


def test_only_one_of_two_simultaneous_processes_compiles(run_program):
    with ThreadPoolExecutor(2) as pool:
        outputs = list(pool.map(run_program, [WAIT_FOR_OTHER_PROCESS] * 2))
    assert sorted(outputs) == [["1", "0"], ["1", "1"]]


@pytest.fixture
def lock_holder(run_program, tmp_path):
    """A process that holds the lock of the kernel `outer`."""
    with subprocess.Popen(
        [sys.executable, "-B", "-c", HOLD_LOCK],
        cwd=tmp_path,
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout.readline()
        yield process
        process.kill()


def test_a_kernel_is_compiled_after_the_lock_times_out(run_program, lock_holder):
    assert run_program("import lib._jit\nlib._jit._LOCK_TIMEOUT = 0.1") == ["1", "0"]
    assert lock_holder.poll() is None


def test_a_killed_process_releases_its_lock(run_program, lock_holder):
    lock_holder.kill()
    assert run_program("import lib._jit\nlib._jit._LOCK_TIMEOUT = 1e6") == ["1", "0"]


def test_loading_a_cached_kernel_does_not_import_numbas_implementations(run_program):
    code = "import sys, package.outer as m\nm.outer()\nprint('numba.np.linalg' in sys.modules)"
    assert run_program(code)[0] == "True"
    assert run_program(code)[0] == "False"
