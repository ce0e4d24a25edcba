"""`pregpu build`."""

import gc
import os
import re
from collections.abc import Collection
from pathlib import Path

import click

from lib._paths import ROOT
from lib._suggestions import describe_unknown_name
from lib.cli.books import find_enclosing_book


@click.command()
@click.argument("pages", nargs=-1, metavar="[PAGE]...")
@click.option(
    "--out",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Where to build; the site goes into its html directory.  [default: _build]",
)
@click.option("--strict", is_flag=True, help="Fail on a warning, or a claim off its expectation.")
@click.option("--full", is_flag=True, help="Use each paper's whole number of repeats and epochs.")
@click.option("--seed", type=click.IntRange(min=0), help="Redraw the book from another base seed.")
@click.option("--dask", metavar="ADDRESS", help="Send the repeats to this Dask scheduler.")
def build(
    pages: tuple[str, ...],
    out: Path | None,
    strict: bool,
    full: bool,
    seed: int | None,
    dask: str | None,
) -> None:
    """Run the pages whose inputs have changed, and build the site.

    PAGE is the name of a page or a chapter, such as zip-codes or 06-learning-theory. With none,
    every page is brought up to date.
    """
    # Sphinx creates millions of long-lived nodes. Collecting every 700 allocations, the default,
    # would take a fifth of its time.
    gc.set_threshold(100_000)
    # Imported here, so that --help answers at once.
    from jupyter_book.sphinx import build_sphinx
    from sphinx_external_toc.parsing import MalformedError, parse_toc_yaml
    from yaml import YAMLError

    book = find_enclosing_book()
    out = out or (book or Path.cwd()) / "_build"
    book = book or ROOT
    try:
        contents = [name.removesuffix(".md") for name in parse_toc_yaml(book / "_toc.yml")]
    except (OSError, MalformedError, YAMLError) as error:
        raise click.ClickException(f"Cannot read {book / '_toc.yml'}: {error}") from error
    selected_pages = sorted({page for name in pages for page in select_pages(name, contents)})
    try:
        for directory in (out, out / "html", out / ".doctrees"):
            directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise click.ClickException(f"Cannot build in {directory}: {error.strerror}") from error

    from lib.book.site.cluster import DASK, connect_client
    from lib.book.site.progress import print_message
    from lib.book.site.session import open_session
    from lib.rerun.settings import FULL, SEED

    if dask:
        try:
            connect_client(dask).close()
        except (ImportError, OSError, ValueError) as error:
            raise click.ClickException(f"Cannot use Dask at {dask}: {error}") from error
        os.environ[DASK] = dask

    os.environ.update(({FULL: "1"} if full else {}) | ({} if seed is None else {SEED: str(seed)}))
    landing_page = f"{selected_pages[0]}.html" if len(selected_pages) == 1 else "index.html"
    url = (out / "html" / landing_page).as_uri()

    def write_site() -> None:
        status = build_sphinx(
            book,
            out / "html",
            noconfig=True,
            path_config=book / "_config.yml",
            confoverrides={
                "external_toc_path": (book / "_toc.yml").as_posix(),
                "latex_individualpages": False,
                "pregpu_pages": selected_pages,
                "pregpu_strict": strict,
            },
            quiet=True,
            freshenv=strict,  # Sphinx gives a warning only when it reads the page
            warningiserror=strict,
            keep_going=strict,
        )
        if isinstance(status, KeyboardInterrupt):
            raise status
        if status:
            raise click.ClickException("The build failed; the cause is above.")

    try:
        with open_session(is_incremental=not strict) as session:
            write_site()
            if not session.is_complete:
                print_message(f"The text is ready to read; results fill in as pages finish: {url}")
            while not session.is_complete:
                gc.collect()  # frees the previous pass's environment
                write_site()
    except KeyboardInterrupt:
        message = "Stopped. Build again to carry on from the last finished page."
        raise click.ClickException(message) from None
    click.echo(f"Open {url}")


def select_pages(name: str, contents: Collection[str]) -> list[str]:
    """Return the pages that `name` matches: a page or a chapter, by its base name or path."""
    query = name.replace("\\", "/").strip("/").removeprefix("./").removesuffix(".md").lower()
    matches = [
        page
        for page in contents
        if f"/{query}/" in f"/{page}/".lower() or query in _list_name_parts(page)
    ]
    if not matches:
        known = {name for page in contents for name in _list_name_parts(page)} - {"chapters"}
        raise click.UsageError(describe_unknown_name("page or chapter", query, known))
    return matches


def _list_name_parts(page: str) -> set[str]:
    parts = page.lower().split("/")
    return {*parts, *(re.sub(r"^\d+-", "", part) for part in parts)}
