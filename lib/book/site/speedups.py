"""Caches around the steps that Sphinx and its plugins would repeat for every page.

None of them changes the site.
"""

import functools
from typing import Any

import pybtex.plugin
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.highlighting import PygmentsBridge
from sphinx.search.en import SearchEnglish


@functools.cache
def install_caches() -> None:
    """Memoize pybtex's search for plugins, the search index's stemmer, and syntax highlighting."""
    # For each citation, pybtex would read the metadata of every installed distribution.
    pybtex.plugin.entry_points = functools.cache(pybtex.plugin.entry_points)
    # Sphinx discards its own cache of stems after each page.
    stem_word = functools.cache(SearchEnglish({}).stem)
    SearchEnglish.stem = staticmethod(stem_word)  # type: ignore[method-assign]
    highlight_block = PygmentsBridge.highlight_block
    highlighted: dict[str, str] = {}

    # A page's code is written once while the page is pending, and again with its results.
    def highlight_once(self: Any, *arguments: Any, location: Any = None, **options: Any) -> str:
        key = repr((self.dest, arguments, options))
        if key not in highlighted:
            highlighted[key] = highlight_block(self, *arguments, location=location, **options)  # type: ignore[misc]
        return highlighted[key]

    PygmentsBridge.highlight_block = highlight_once  # type: ignore[method-assign]


def prune_sidebar_contents(app: Sphinx, env: Any) -> None:
    """Make the sidebar from tables of contents that hold only page titles.

    For each page's sidebar, Sphinx copies every heading and documented object of the whole book,
    and then discards all but the titles.
    """
    builder: Any = app.builder
    if builder.format != "html":
        return
    render_toctree = builder._get_local_toctree
    title_tocs = {name: _remove_headings(toc) for name, toc in env.tocs.items()}

    def render_pruned_toctree(*arguments: Any, **options: Any) -> str:
        full_tocs = env.tocs
        env.tocs = title_tocs if options.get("titles_only") else full_tocs
        try:
            return render_toctree(*arguments, **options)
        finally:
            env.tocs = full_tocs

    builder._get_local_toctree = render_pruned_toctree


def _remove_headings(toc: nodes.bullet_list) -> nodes.bullet_list:
    """Return a copy of a page's `toc` with only its titles and its links to other pages."""
    pruned = toc.deepcopy()
    for item in pruned.children:
        for headings in item.children[1:]:
            headings.children = list(headings.findall(addnodes.toctree))
            for toctree in headings.children:
                toctree.parent = headings
    return pruned
