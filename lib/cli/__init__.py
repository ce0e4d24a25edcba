"""The `pregpu` command."""

import click

from lib.cli.bakeoff import bakeoff
from lib.cli.build import build
from lib.cli.lab import lab
from lib.cli.predict import predict


@click.group(
    commands=[bakeoff, build, lab, predict],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="before-the-gpu")
def main() -> None:
    """Before the GPU: build the book, open it in JupyterLab, or try its methods on a table."""
