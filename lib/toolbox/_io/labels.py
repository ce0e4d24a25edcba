"""Deciding which spellings in a categorical column are the same label."""

import re
from collections import defaultdict

import numpy as np

from lib.toolbox._io.cells import ColumnCells
from lib.toolbox._io.names import has_word, normalize_text

_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1 ?)+")  # letter case tells the alleles apart
_ANSWERS = {"yes", "no", "true", "false", "y", "n", "t", "f", "pos", "neg"}
_BOOLEANS = {"false": "0", "true": "1"}
_INTEGER = re.compile(r"0*(\d+)(?:\.0+)?")


def normalize_label(label: str) -> str:
    """Return a label without letter case, spacing, a final full stop or leading zeros.

    True and False equal 1 and 0.
    """
    text = normalize_text(label)
    integer = _INTEGER.fullmatch(text)
    return integer[1] if integer else _BOOLEANS.get(text, text.removesuffix("."))


def is_na_a_label(column: ColumnCells, numbers_use_na: bool) -> bool:
    """Return whether ``NA`` is a code, as among ``EMEA`` and ``APAC``, and not a missing value.

    `numbers_use_na` says that the file writes missing numbers as ``NA``.
    """
    if "NA" not in column.text or numbers_use_na:
        return False
    labels = [cell for cell, is_value in zip(column.text, column.is_value, strict=True) if is_value]
    if not labels or any(label.lower() in _ANSWERS for label in labels):
        return False
    are_codes = np.mean([label.isupper() and 2 <= len(label) <= 5 for label in labels]) >= 0.5
    return bool(are_codes or has_word(column.name, "region country continent market territory"))


def find_labels(column: ColumnCells, keep_na: bool) -> tuple[list[str], list[str]]:
    """Return the commonest spelling of each label, and a description of each merged spelling."""
    spellings = defaultdict(list)
    for index in np.argsort(-column.counts, kind="stable"):
        cell = column.text[index]
        if not column.is_missing[index] or (keep_na and cell == "NA"):
            spellings[normalize_label(cell)].append(cell)
    counts = dict(zip(column.text, column.counts.tolist(), strict=True))
    labels = []
    merged = []
    for key, variants in spellings.items():
        # In "1" beside "01", or "A" beside "a" and nothing else, the spelling is all there is.
        has_distinct_codes = key.isdigit() and sum(map(str.isdigit, variants)) > 1
        is_only_letter = len(spellings) == 1 and len(key) == 1
        has_inner_case = len(variants) > 1 and _is_case_deliberate(variants[:2], counts)
        if _GENOTYPE.fullmatch(key) or has_distinct_codes or is_only_letter or has_inner_case:
            labels += variants
        else:
            labels.append(variants[0])
            merged += [f"{variant!r} as {variants[0]!r}" for variant in variants[1:]]
    return sorted(labels), merged


def _is_case_deliberate(pair: list[str], counts: dict[str, int]) -> bool:
    """Return whether two spellings are both common, and one is mixed-case, such as ``hId``."""
    first, second = pair
    is_irregular = any(c not in (c.lower(), c.upper(), c.title(), c.capitalize()) for c in pair)
    differs_in_case = first.lower() == second.lower()
    return differs_in_case and is_irregular and counts[second] >= max(3, counts[first] / 3)


def map_labels(column: ColumnCells, labels: list[str]) -> np.ndarray:
    """Return each distinct cell as the one of `labels` that it spells, itself if new, or None."""
    known = set(labels)
    by_key = {normalize_label(label): label for label in labels}
    mapped = np.full(len(column.text), None, object)
    for index, cell in enumerate(column.text):
        if cell in known:
            mapped[index] = cell
        elif not column.is_missing[index]:
            mapped[index] = by_key.get(normalize_label(cell), cell)
    return mapped
