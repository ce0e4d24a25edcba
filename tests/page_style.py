"""Ruff, applied to the code cells of the pages. Run as a module, it formats them."""

import json
import re
import subprocess

from ruff.__main__ import find_ruff_bin

from lib._paths import ROOT

WIDTH = 84  # what the site shows without scrolling
CELL = re.compile(
    r"(?ms)^(```\{code-cell\} ipython3\n(?:---\n.*?\n---\n|:tags:.*?\n\n)?)(.*?)\n```$"
)


def run_ruff(text, *arguments):
    cells = [
        {
            "cell_type": "code",
            "metadata": {},
            "outputs": [],
            "execution_count": None,
            "source": code,
        }
        for _, code in CELL.findall(text)
    ]
    notebook = json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
    options = ["--isolated", "--quiet", f"--line-length={WIDTH}", "--stdin-filename=page.ipynb"]
    command = [find_ruff_bin(), *arguments, *options]
    run = subprocess.run(command, input=notebook, capture_output=True, encoding="utf-8")
    assert run.returncode in (0, 1), run.stderr
    return run.stdout


def format_page(text):
    cells = iter(json.loads(run_ruff(text, "format"))["cells"])
    return CELL.sub(lambda match: f"{match[1]}{''.join(next(cells)['source'])}\n```", text)


def lint_page(text):
    return run_ruff(text, "check", "--select=E4,E7,E9,F,NPY", "--ignore=E731")


if __name__ == "__main__":
    for page in ROOT.glob("chapters/**/*.md"):
        page.write_bytes(format_page(page.read_text(encoding="utf-8")).encode())
