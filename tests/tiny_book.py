"""A small book, with its own copy of the library, for tests that edit and rebuild."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from lib._paths import ROOT

HEADER = (ROOT / "chapters/index.md").read_text(encoding="utf-8").partition("\n# ")[0]
CLAIM = """
[claims.{name}]
statement = "The {name} claim"
kind = "exact"
published = "{value}"
data = "original"
source = "primary"
expected = "reproduced"
"""


def make_cell(code, tags=""):
    return f"```{{code-cell}} ipython3\n:tags: [{tags}]\n\n{dedent(code).strip()}\n```\n"


class TinyBook:
    def __init__(self, root: Path):
        self.root = root
        self.html = root / "_build/html"
        self.pages = []
        shutil.copytree(ROOT / "lib", root / "lib", ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "_config.yml", root)
        self.write("chapters/appendix/references.bib", "")
        self.write("chapters/index.md", "# Tiny\n")
        self.write("data/SOURCES.toml", "")
        self.environment = os.environ | {"PYTHONPATH": str(root), "PYTHONDONTWRITEBYTECODE": "1"}

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(text.encode())

    def replace(self, name, old, new):
        text = (self.root / name).read_text(encoding="utf-8")
        assert old in text
        self.write(name, text.replace(old, new))

    def add_page(self, name, *parts):
        self.write(f"chapters/part/{name}.md", "\n".join([HEADER, f"# {name}\n", *parts]))
        self.pages = list(dict.fromkeys([*self.pages, name]))
        files = "".join(f"  - file: chapters/part/{page}\n" for page in self.pages)
        self.write("_toc.yml", f"format: jb-book\nroot: chapters/index\nchapters:\n{files}")

    def add_data(self, name, text):
        self.write(f"data/{name}", text)
        entries = (
            f'["{file.name}"]\nsha256 = "{hashlib.sha256(file.read_bytes()).hexdigest()}"\n'
            for file in (self.root / "data").glob("*.txt")
        )
        self.write("data/SOURCES.toml", "".join(entries))

    def add_claims(self, **values):
        claims = (CLAIM.format(name=name, value=value) for name, value in values.items())
        self.write("data/claims/tiny.toml", '[paper]\ncitation = "Tiny 1950"\n' + "".join(claims))

    def start(self, *arguments, plain=False, **options):
        """Starts `pregpu`, or plain `jupyter-book`."""
        program = f"from {'jupyter_book.cli.main' if plain else 'lib.cli'} import main; main()"
        return subprocess.Popen(
            [sys.executable, "-c", program, *arguments],
            cwd=self.root,
            env=self.environment,
            **({"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options),
            encoding="utf-8",
            errors="replace",
        )

    def build(self, *arguments, succeeds=True, plain=False):
        """Builds, and returns the names of the pages that ran."""
        process = self.start("build", *arguments, plain=plain)
        self.log = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, self.log
        return set(re.findall(r"\[\d+/\d+\] chapters/part/([\w-]+):", self.log))

    def text(self, page):
        return (self.html / f"chapters/part/{page}.html").read_text(encoding="utf-8")

    def results(self):
        return json.loads((self.html / "results.json").read_text(encoding="utf-8"))
