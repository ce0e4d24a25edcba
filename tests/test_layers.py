"""The library's architecture."""

import ast
import graphlib
import subprocess
import sys

import pytest
from jupytext.myst import myst_to_notebook

from lib._paths import PACKAGE, ROOT

BASE, METHODS, BOOK, FRONT = range(4)
MODULES = sorted(file for file in PACKAGE.rglob("*.py") if file != PACKAGE / "__init__.py")


def get_package(file):
    return file.relative_to(PACKAGE).parts[0].removesuffix(".py")


def get_layer(package):
    if package.startswith("_") or package in ("datasets", "parallel"):
        return BASE
    return {"cli": FRONT, "toolbox": FRONT, "book": BOOK, "rerun": BOOK}.get(package, METHODS)


PACKAGES = sorted({get_package(file) for file in MODULES})


def read_code(file):
    """Return a module's source, or that of a chapter's code cells."""
    text = file.read_text(encoding="utf-8")
    if file.suffix == ".py":
        return text
    cells = myst_to_notebook(text).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "code")


def iterate_imports(file):
    for node in ast.walk(ast.parse(read_code(file))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "write imports in full"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_down_and_methods_do_not_plot():
    for file in MODULES:
        own_layer = get_layer(get_package(file))
        for name in iterate_imports(file):
            assert name[0] != "lib" or get_layer(name[1]) <= own_layer, f"{file} imports {name}"
            assert own_layer > METHODS or name[0] not in ("matplotlib", "IPython"), file


def find_module(name):
    """Return the file of the longest prefix of the dotted `name` that is a module."""
    stem = ROOT.joinpath(*name)
    files = (file for file in (stem / "__init__.py", stem.with_suffix(".py")) if file in MODULES)
    return next(files, None) or (find_module(name[:-1]) if len(name) > 2 else None)


@pytest.mark.parametrize("get_node", [str, get_package])
def test_imports_have_no_cycle(get_node):
    graph = graphlib.TopologicalSorter()
    for file in MODULES:
        targets = {find_module(name) for name in iterate_imports(file) if name[0] == "lib"} - {None}
        graph.add(get_node(file), *set(map(get_node, targets)) - {get_node(file)})
    graph.prepare()  # raises CycleError, which lists the cycle


def is_private(name):
    return any(part.startswith("_") and not part.endswith("__") for part in name)


def test_no_package_imports_a_private_name_of_another():
    violations = [
        f"{file.relative_to(ROOT)} imports {'.'.join(name)}"
        for file in MODULES
        for name in iterate_imports(file)
        # The base layer's modules, lib._*, are shared; their own private names are not.
        if name[0] == "lib" and name[1] != get_package(file) and is_private(name[2:])
    ]
    assert violations == []


def test_no_chapter_imports_a_private_name():
    violations = [
        f"{file.relative_to(ROOT)} imports {'.'.join(name)}"
        for file in sorted((ROOT / "chapters").rglob("*.md"))
        for name in iterate_imports(file)
        if name[0] == "lib" and is_private(name)
    ]
    assert violations == []


def test_there_is_one_jit_decorator():
    users = {
        file.name for file in MODULES if any(name[0] == "numba" for name in iterate_imports(file))
    }
    intrinsic_modules = {"simd.py", "float_bits.py", "_barrier.py", "histograms.py", "pointers.py"}
    assert users == {"_compiler.py", "_jit.py", "_precompile.py", *intrinsic_modules}


def test_importing_the_methods_compiles_nothing_and_changes_no_setting():
    methods = ", ".join(f"lib.{name}" for name in PACKAGES if get_layer(name) == METHODS)
    program = f"""
import gc, os, numba, numpy, sklearn.base, scipy.linalg, threadpoolctl
def settings():
    blas = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    return dict(os.environ), numpy.geterr(), sklearn.get_config(), sorted(blas)
before = settings()
import {methods}
assert settings() == before
assert not [o for o in gc.get_objects() if type(o).__name__ == "CPUDispatcher" and o.signatures]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("package", [p for p in PACKAGES if p[0] != "_" and p != "cli"])
def test_the_appendix_documents_every_package(package):
    files = (ROOT / "chapters/appendix").glob("library*.md")
    page = "".join(file.read_text(encoding="utf-8") for file in files)
    assert f"automodule:: lib.{package}\n" in page
