"""The one Numba decorator: lazy, `nogil`, and cached under a key that cannot go stale.

Numba's own cache watches only the file that defines a kernel, so it keeps running old code after
a callee in another file changes. Here the key covers every module that the kernel's module
imports from its own package, directly or not.
"""

import contextlib
import functools
import hashlib
import importlib.util
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, overload

import locket
import numba
import platformdirs
from numba.core import caching, registry
from numba.core.compiler_lock import global_compiler_lock

from lib._compiler import Pipeline, defer_code_generation

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorize; NaN and infinity keep their meaning.
_FAST_MATH = {"contract", "reassoc", "nsz"}
# Parsing every module with `ast` would take most of a second. A spurious match is harmless.
_IMPORT_STATEMENT = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)
# Seconds to wait for another process's compilation. That process may have been suspended.
_LOCK_TIMEOUT = 60.0


@overload
def jit(function: Function) -> Function: ...
@overload
def jit(
    *, allocates: bool = ..., callee: bool = ..., inline: bool = ...
) -> Callable[[Function], Function]: ...
def jit(
    function: Any = None, *, allocates: bool = False, callee: bool = False, inline: bool = False
) -> Any:
    """Compile a function on its first call.

    A kernel that allocates arrays needs `allocates=True`; the others skip reference counting, which
    would dominate a small kernel. A `callee` is compiled only as part of its callers, which saves
    building its Python wrapper. `inline=True` is a callee that is always inlined.
    """
    if function is None:
        return functools.partial(jit, allocates=allocates, callee=callee, inline=inline)
    options = {
        "fastmath": _FAST_MATH,
        "error_model": "numpy",
        "_nrt": allocates,
        "no_cfunc_wrapper": True,
    }
    if callee or inline:
        if function.__module__ != "__main__":
            _record_source(function.__module__, Path(function.__code__.co_filename))
        return numba.extending.register_jitable(
            forceinline=inline, pipeline_class=Pipeline, **options
        )(function)
    if numba.config.DISABLE_JIT:
        return function
    options |= {"nopython": True, "nogil": True}
    kernel = _Kernel(function, locals={}, targetoptions=options, pipeline_class=Pipeline)
    # A notebook's function has no file to key on, and a cache directory may be read-only.
    if function.__module__ != "__main__":
        with contextlib.suppress(OSError):
            kernel._cache = _Cache(function)
    return kernel


class _Kernel(registry.CPUDispatcher):
    """A compiled function. Of the processes that need it at once, only one compiles it."""

    def compile(self, sig: Any) -> Any:
        with global_compiler_lock, contextlib.ExitStack() as stack:
            # A kernel takes its lock before its callees take theirs, so waits form no cycle.
            if isinstance(self._cache, _Cache) and not self.is_compiling:
                stack.enter_context(self._cache.lock())
            stack.enter_context(defer_code_generation(self.targetctx))
            return super().compile(sig)


@functools.lru_cache(maxsize=32)
def _jit_row_loop(function: Callable[[Any], float]) -> Callable[[Any, Any], None]:
    # Not cached on disk, since the key would not cover the user's function.
    return numba.njit(_make_row_loop(function), nogil=True)


def _make_row_loop(function: Callable[[Any], float]) -> Callable[[Any, Any], None]:
    def evaluate_rows(rows: Any, out: Any) -> None:
        for index in range(len(rows)):
            out[index] = function(rows[index])

    return evaluate_rows


def compile_row_loop(function: Callable[[Any], float]) -> Callable[[Any, Any], None]:
    """Return ``loop(rows, out)``, which applies `function` to each row. It is jitted if that is."""
    if numba.extending.is_jitted(function):
        return _jit_row_loop(function)
    return _make_row_loop(function)


class _Source(NamedTuple):
    digest: bytes
    imports: frozenset[str]


# Each module as it was when imported: that is what gets compiled, whatever the file holds now.
_sources: dict[str, _Source] = {}


def _record_source(module: str, file: Path) -> None:
    _sources[module] = _parse_source(module, file.read_bytes(), file.stem == "__init__")


def _compute_cache_key(module: str, file: Path) -> str:
    """Return a digest of `module` and of its transitive imports from the same package."""
    depth = module.count(".")
    root = file.parents[depth + 1 if file.stem == "__init__" else depth]
    _record_source(module, file)
    digests = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in digests and (source := _find_source(name, root)):
            digests[name] = source.digest
            pending.extend(source.imports)
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:16]


def _find_source(module: str, root: Path) -> _Source | None:
    if module not in _sources and (file := _find_file(module, root)):
        _record_source(module, file)
    return _sources.get(module)


@functools.cache
def _find_file(module: str, root: Path) -> Path | None:
    stem = root.joinpath(*module.split("."))
    # A lazily loaded package lists its imports in its stub.
    files = (stem.with_suffix(".py"), stem / "__init__.pyi", stem / "__init__.py")
    return next((file for file in files if file.is_file()), None)


@functools.cache
def _parse_source(module: str, source: bytes, is_package: bool) -> _Source:
    package = module if is_package else module.rpartition(".")[0]
    names = set()
    for parent, targets in _IMPORT_STATEMENT.findall(source.decode()):
        prefix = ""
        if parent:
            parent = importlib.util.resolve_name(parent, package)
            names.add(parent)
            prefix = f"{parent}."
        names.update(prefix + target for target in re.findall(r"[\w.]+", targets))
    top_level = module.partition(".")[0]
    own_names = frozenset(name for name in names if name.partition(".")[0] == top_level)
    return _Source(hashlib.sha256(source).digest(), own_names)


class _Locator(caching._CacheLocator):
    """Puts a kernel in a directory named for its sources, so that stale code is never loaded."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        self._py_file = file
        self._line = function.__code__.co_firstlineno
        cache_directory = numba.config.CACHE_DIR or platformdirs.user_cache_dir(
            "before-the-gpu", False
        )
        key = _compute_cache_key(function.__module__, Path(file))
        # Numba's own key omits this setting, and would load unchecked code in a checked run.
        suffix = "-boundscheck" if numba.config.BOUNDSCHECK else ""
        name = f"{numba.__version__}-{sys.implementation.cache_tag}-{key}{suffix}"
        self._directory = Path(cache_directory, name)

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> "_Locator":
        locator = cls(py_func, py_file)
        locator.ensure_cache_path()
        return locator

    def get_cache_path(self) -> str:
        return str(self._directory)

    def get_source_stamp(self) -> str:
        return self._directory.name

    def get_disambiguator(self) -> str:
        return str(self._line)


class _CacheImplementation(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    """A cache whose failures cost a compilation, and never fail the call."""

    _impl_class = _CacheImplementation

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        """Exclude other processes from this kernel's files, unless locking fails or times out.

        The operating system releases the lock of a process that is killed.
        """
        path = Path(self._cache_file._index_path).with_suffix(".lock")
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError, locket.LockError):
                stack.enter_context(locket.lock_file(str(path), timeout=_LOCK_TIMEOUT))
            yield

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # Numba's method first imports all of its implementations, which only compiling needs.
        try:
            return self._load_overload(signature, target_context)
        except Exception:  # unpickling a truncated or corrupt file can raise any type
            with contextlib.suppress(OSError):
                self.flush()  # writes an empty index, so the recompiled kernel can be saved
            return None

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        try:
            super().save_overload(signature, compile_result)
        except Exception:  # a full disk, or an index damaged since the load
            # The index is written first, and may now name another signature's data file.
            with contextlib.suppress(OSError):
                Path(self._cache_file._index_path).unlink()
