"""The package works away from its checkout, and writes nothing into its install."""

import hashlib
import os
import shutil
import stat
import subprocess
import sys

import pytest

from lib._paths import ROOT
from tests import jupyterlab

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    ignore = shutil.ignore_patterns(
        ".git", ".venv", ".*cache", ".hypothesis", "_build", "__pycache__"
    )
    return shutil.copytree(ROOT, tmp_path_factory.mktemp("checkout") / "source", ignore=ignore)


@pytest.fixture(scope="module")
def install(source, tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", directory, source], check=True)
    wheel = next(directory.glob("*.whl"))
    target = directory / "site-packages"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", target, wheel], check=True)
    paths = sorted(target.rglob("*"))
    for path in paths:
        path.chmod(path.stat().st_mode & ~0o222)
    yield target
    for path in paths:
        path.chmod(path.stat().st_mode | stat.S_IWUSR)
    assert sorted(target.rglob("*")) == paths  # permissions do not bind root


def hash_package_files(target):
    files = (file for file in (target / "lib").rglob("*") if file.is_file())
    return {
        file.relative_to(target): hashlib.sha256(file.read_bytes()).digest()
        for file in files
        if file.suffix != ".pyc"
    }


def test_installing_from_git_gives_the_same_files_as_the_wheel(source, install, tmp_path):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        subprocess.run([*git, *arguments], check=True)
    requirement = f"git+{source.as_uri()}"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", tmp_path, requirement], check=True)
    assert hash_package_files(tmp_path) == hash_package_files(install)


def test_an_installed_wheel_builds_a_page_and_opens_jupyterlab(install, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    environment = os.environ | {"PYTHONPATH": str(install)}

    def run_python(*arguments):
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=home, env=environment, text=True
        )

    program = """
from lib import _paths, datasets, kernels
X, y, _, _ = datasets.load_usps()
print(kernels.SVC().fit(X[:99], y[:99]).score(X[:99], y[:99]) > 0.9, _paths.ROOT)
"""
    assert run_python("-c", program).strip() == f"True {(install / 'lib/_bundled').resolve()}"
    run_python("-m", "lib.cli", "build", "data", "--out", "site", "--strict")
    assert "Buffalo" in (home / "site/html/chapters/appendix/data.html").read_text(encoding="utf-8")
    with jupyterlab.serve_jupyterlab(
        [sys.executable, "-m", "lib.cli", "lab", "mine"], home, environment
    ) as lab:
        assert "zip-codes.md" in jupyterlab.request_json(
            lab, "api/contents/chapters/04-networks-at-work"
        )
    assert os.access(home / "mine/chapters/index.md", os.W_OK)
