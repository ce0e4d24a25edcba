"""Makes an incrementally updated search index equal to one that is built in a single pass."""

import contextlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx


def repair_search_index(app: Sphinx) -> None:
    """Keep the index entries of unchanged pages, and drop the terms that no page has any longer.

    Sphinx does neither when it updates the index of an earlier build.
    """
    builder: Any = app.builder
    if builder.name not in ("html", "dirhtml"):
        return
    load_indexer = builder.load_indexer

    def load_complete_indexer(changed_pages: Collection[str]) -> None:
        load_indexer(changed_pages)
        indexer = builder.indexer
        for mapping in (indexer._mapping, indexer._title_mapping):
            for term in [term for term, pages in mapping.items() if not pages]:
                del mapping[term]
        # In page order, which is the order of the entries in the file.
        indexer._index_entries = {name: [] for name in sorted(app.env.all_docs)}
        with contextlib.suppress(OSError, ValueError):  # Sphinx has warned of an unreadable index
            text = Path(app.outdir, builder.searchindex_filename).read_text(encoding="utf-8")
            stored = builder.indexer_format.loads(text)
            for entry, references in stored["indexentries"].items():
                for page_index, anchor, is_main in references:
                    if (name := stored["docnames"][page_index]) in indexer._titles:
                        role = "main" if is_main else ""
                        indexer._index_entries[name].append((entry, anchor, role))

    builder.load_indexer = load_complete_indexer
