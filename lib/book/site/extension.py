"""Connects the page runner to Sphinx.

Pages are run outside Sphinx, and each run is stored as it ends. Sphinx is then handed
the notebook in place of the Markdown, so it executes nothing itself. In an incremental session,
Sphinx makes several passes, and each rewrites the pages that have finished since the last.
"""

import contextlib
import hashlib
import importlib.metadata
import os
import shutil
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from myst_nb.sphinx_ext import add_global_html_resources
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import SphinxError

from lib.book._output import STATIC
from lib.book.site import results, search, speedups, writing
from lib.book.site.pages import Page
from lib.book.site.rendering import render_without_autodoc
from lib.book.site.session import Session, active_session, open_session

_MATHJAX = "sphinx-mathjax-offline/static/mathjax/tex-svg-full.js"


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the extension."""
    app.add_config_value("pregpu_pages", [], "")  # the pages to run; none means all
    app.add_config_value("pregpu_strict", False, "")
    speedups.install_caches()
    site = _Site()
    app.connect("config-inited", _configure_sphinx, priority=100)
    app.connect("builder-inited", writing.write_pages_atomically)
    app.connect("builder-inited", search.repair_search_index)
    app.connect("builder-inited", _copy_notebook_styles)
    app.connect("env-get-outdated", site.run_stale_pages)
    app.connect("source-read", site.substitute_notebook)
    app.connect("env-updated", speedups.prune_sidebar_contents)
    app.connect("html-page-context", site.add_downloads, priority=100)
    app.connect("html-page-context", _remove_thebe, priority=900)
    app.connect("build-finished", writing.explain_os_error, priority=100)
    app.connect("build-finished", site.finish_build)
    app.add_css_file("outputs.css")
    app.add_css_file("site.css")
    app.add_js_file("site.js")
    return {"parallel_read_safe": False}


def _configure_sphinx(_: Sphinx, config: Config) -> None:
    mathjax = importlib.metadata.distribution("sphinx-mathjax-offline").locate_file(_MATHJAX)
    config.html_static_path = [*config.html_static_path, str(STATIC), str(mathjax)]
    config.mathjax_path = Path(_MATHJAX).name
    config.nb_execution_mode = "off"
    config.nb_custom_formats = {".md": ["nbformat.reads", {"as_version": 4}]}
    config.nb_ipywidgets_js = {}
    # The theme appends to a shared default on each pass, and a change would rewrite every page.
    templates = [*config.templates_path, str(STATIC.with_name("templates"))]
    config.templates_path = list(dict.fromkeys(templates))


def _copy_notebook_styles(app: Sphinx) -> None:
    """Copy MyST-NB's style sheet first, since a link to it has a checksum only if it exists."""
    Path(app.outdir, "_static").mkdir(parents=True, exist_ok=True)
    add_global_html_resources(app, None)


def _remove_thebe(_: Sphinx, __: str, ___: str, context: dict[str, Any], ____: Any) -> None:
    """Jupyter Book always adds Thebe's scripts, which throw where there is no server."""
    for files in (context["script_files"], context["css_files"]):
        files[:] = [
            f for f in files if "thebe" not in f"{f.filename} {f.attributes.get('body')}".lower()
        ]


class _Site:
    """The state of one pass of Sphinx."""

    def __init__(self) -> None:
        self.pages: dict[str, Page] = {}
        self.notebooks: dict[str, str] = {}
        self.is_final_pass = False

    def run_stale_pages(self, app: Sphinx, env: Any, *_: Any) -> list[str]:
        """Wait for the runs that this pass shows, and name the pages to read again."""
        with contextlib.ExitStack() as stack:
            session = active_session.get() or stack.enter_context(open_session(False))
            cache_directory = Path(app.outdir).parent / ".runs"
            self.pages = _load_pages(app, session, cache_directory)
            _remove_deleted_pages(self.pages, Path(app.outdir), cache_directory)
            selected = app.config.pregpu_pages or self.pages
            session.start_runs(app.config.root_doc, selected, cache_directory / "results.json")
            session.wait_for_results()
        self.is_final_pass = session.is_complete
        for name, page in self.pages.items():
            self.notebooks[name] = session.get_notebook(page)
            # The API reference takes a third of Sphinx's time, so a new site gets it a pass later.
            if not self.is_final_pass and not Path(app.outdir, f"{name}.html").exists():
                self.notebooks[name] = render_without_autodoc(page) or self.notebooks[name]
        digests = {
            name: hashlib.sha256(text.encode()).digest() for name, text in self.notebooks.items()
        }
        changed = [
            name
            for name in digests
            if digests[name] != getattr(env, "pregpu_digests", {}).get(name)
        ]
        env.pregpu_digests = digests
        for name in changed:
            # Backdated, or a build stopped before writing would leave the old page for good.
            if (html := Path(app.outdir, f"{name}.html")).exists():
                os.utime(html, (0, 0))
        return changed

    def substitute_notebook(self, _: Sphinx, name: str, source: list[str]) -> None:
        """Give Sphinx the finished notebook."""
        source[0] = self.notebooks[name]

    def add_downloads(
        self, app: Sphinx, name: str, _: str, context: dict[str, Any], __: Any
    ) -> None:
        """Put a page's notebook and frames into the site."""
        if page := self.pages.get(name):
            context["ipynb_source"] = f"{name}.ipynb"
            notebook = Path(app.outdir, "_sources", context["ipynb_source"])
            writing.write_text(notebook, self.notebooks[name])
            frames = Path(app.outdir, name).with_name(page.frames.name)
            if page.run and page.frames.is_dir():
                with writing.replace_on_success(frames) as temporary_path:
                    shutil.copytree(page.frames, temporary_path, dirs_exist_ok=True)
            else:
                shutil.rmtree(frames, ignore_errors=True)

    def finish_build(self, app: Sphinx, error: Exception | None) -> None:
        """Write `results.json`, and after the final pass report and set the exit status."""
        if error is not None:
            return
        records = results.collect_results(list(self.pages.values()))
        results.write_results(records, Path(app.outdir, "results.json"))
        if not self.is_final_pass:
            return
        failures = [page.run.error for page in self.pages.values() if page.run and page.run.error]
        violations = results.list_violations(
            records, is_complete_build=not app.config.pregpu_pages and not failures
        )
        verdicts = Counter(claim["verdict"] for claim in records["claims"]).most_common()
        print(
            f"Claims: {', '.join(f'{count} {verdict}' for verdict, count in verdicts) or 'none'}."
        )
        for line in (*failures, *violations):
            print(f"\n{line}", file=sys.stderr)
        if failures or (violations and app.config.pregpu_strict):
            app.statuscode = 1


def _load_pages(app: Sphinx, session: Session, cache_directory: Path) -> dict[str, Page]:
    """Return the book's pages, after adding to `session` those that it lacks."""
    names = sorted(app.env.found_docs)
    try:
        for name in names:
            if name not in session.pages:
                session.pages[name] = Page(name, Path(app.env.doc2path(name)), cache_directory)
    except ValueError as error:
        raise SphinxError(error) from error
    listed = {name.removesuffix(".md") for name in app.config.external_site_map}
    if missing := sorted(listed - set(names)):
        raise SphinxError(f"_toc.yml lists {', '.join(missing)}, but there is no such file")
    return {name: session.pages[name] for name in names}


def _remove_deleted_pages(pages: dict[str, Page], site: Path, cache_directory: Path) -> None:
    """Delete what earlier builds made of pages that have since left the contents."""
    for notebook in sorted(site.glob("_sources/**/*.ipynb")):
        name = notebook.relative_to(site / "_sources").with_suffix("").as_posix()
        if name not in pages:
            for file in (site / f"{name}.html", notebook.with_suffix(".md"), notebook):
                file.unlink(missing_ok=True)
            for directory in (site / f"{name}-frames", cache_directory / name):
                shutil.rmtree(directory, ignore_errors=True)
