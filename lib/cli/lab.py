"""`pregpu lab`."""

import shutil
from pathlib import Path

import click

from lib._paths import ROOT
from lib.cli.books import find_enclosing_book

_DEFAULT_DIRECTORY = Path("before-the-gpu")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[DIR] [--OPTION=VALUE]...")
def lab(arguments: tuple[str, ...]) -> None:
    """Open the chapters in JupyterLab.

    In a checkout or an earlier copy, that book is opened. Otherwise the chapters are first copied
    to DIR (default: before-the-gpu); a file that is already there is never overwritten.
    Options, such as --port=8899 or --no-browser, go to JupyterLab.
    """
    from jupyterlab.labapp import LabApp

    has_directory = bool(arguments) and not arguments[0].startswith("-")
    book = None if has_directory else find_enclosing_book()
    if book is None:
        book = (Path(arguments[0]) if has_directory else _DEFAULT_DIRECTORY).resolve()
        try:
            modified_files = copy_book(book)
        except OSError as error:
            raise click.ClickException(f"Cannot copy the chapters to {book}: {error}") from error
        click.echo(f"The chapters are in {book}")
        for name in modified_files:
            click.echo(f"Kept your {name}; delete it to get the book's version.")
    LabApp.launch_instance(
        [
            f"--ServerApp.root_dir={book}",
            # Makes a double-click open a chapter as a notebook, here and nowhere else.
            f"--LabApp.app_settings_dir={Path(__file__).with_name('lab_settings')}",
            "--LabApp.default_url=/lab/tree/chapters/index.md",
            *(arguments[1:] if has_directory else arguments),
        ]
    )


def copy_book(directory: Path) -> list[Path]:
    """Copy the files that `directory` lacks, and return those that it has in another version."""
    chapters = [file for file in (ROOT / "chapters").rglob("*") if file.is_file()]
    modified_files = []
    for source in [ROOT / "_config.yml", ROOT / "_toc.yml", *sorted(chapters)]:
        name = source.relative_to(ROOT)
        if not (directory / name).exists():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, directory / name)  # not its mode: the install may be read-only
        elif (directory / name).read_bytes() != source.read_bytes():
            modified_files.append(name)
    return modified_files
