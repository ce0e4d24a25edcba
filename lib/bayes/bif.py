"""A parser for the Bayesian Interchange Format (BIF)."""

import gzip
import math
import os
import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lib import datasets
from lib._suggestions import describe_unknown_name
from lib.bayes.network import MAX_TABLE_SIZE, BeliefNetwork

_GZIP_MAGIC = b"\x1f\x8b"
_MAX_EXCERPT_LENGTH = 40

# Slashes inside a word, as in `and//or` or `data/*.csv`, do not start a comment by themselves.
# Nor does a # that may belong to a name, as in `C#` or `{ #1, #2 }`.
_QUOTED_OR_COMMENT = re.compile(
    r"""
    "[^"\n]*"
    | (?: (?<![^\s{}();,\]"]) | (?<=\*/) | (?=/[/*]\s) ) (?: //[^\n]* | /\*.*?\*/ )
    | /\*[^\n;]*?\*/
    | (?: ^ | (?<=[;}]) ) [^\S\n]*+ \# [^\n]*
    | (?<=\{) [^\S\n]*+ \# [^{}\n]*+ $
    | (?<=[\s{)]) \#++ (?=\s) (?![^\S\n]*[,{})|]) [^\n]*
    """,
    re.M | re.S | re.X,
)
_TEXT = r'(?:"[^"\n]*"|[^{};"]+)*+'
# A property that lacks its semicolon must not consume the statement on the next line.
_STATEMENT = r"\n[^\S\n]*(?:[(}]|table\s+[\d.]|default\s+[\d.]|type\s+discrete)"
_PROPERTY = rf'property\b(?:"[^"\n]*"|(?!{_STATEMENT})[^;])*+'
_BLOCK = re.compile(rf"(network|variable|probability)\b({_TEXT})\{{", re.I)
_TYPE = re.compile(r'type\s+discrete\s*\[\s*(\d+)\s*\]\s*\{((?:"[^"\n]*"|[^{}"])*+)\}\s*;?', re.I)
_ROW = re.compile(rf"(?:(table|default)\b|\(([^;]*)\))({_TEXT});", re.I)
_IGNORED = re.compile(rf"(?:\s+|;|{_PROPERTY})*+", re.I)
_CLOSING_BRACE = re.compile(r"\}")
_WORD = re.compile(r'"([^"]*)"|([^\s,"]+)')
# Commas inside an interval such as (0,5], which is how R names a bin, separate nothing.
_ITEM = re.compile(r'\s*(?:"([^"]*)"|([(\[][^,()\[\]]*,[^,()\[\]]*[)\]]|[^,\s][^,]*))')


def read_bif(file: str | os.PathLike[str] | IO[bytes] | IO[str]) -> BeliefNetwork:
    """Read a discrete network in BIF, as bnlearn, pgmpy, pyAgrum and JavaBayes write it.

    Parameters
    ----------
    file : path or open file
        UTF-8 text, which may be compressed with gzip.

    Returns
    -------
    BeliefNetwork
        The network, with the variables and their states in the file's order.

    Notes
    -----
    A table is given row by row, with an optional ``default`` row, or whole after ``table``, where
    the variable's own state changes slowest and its last parent's fastest. Properties and
    comments, ``//``, ``#`` or ``/* */``, are ignored. So is letter case, unless it alone
    distinguishes two names. A row whose sum is within 0.01 of 1 is normalized, and any other is
    rejected. One table may have at most 2**26 entries.

    Examples
    --------
    >>> from lib.datasets import open_network
    >>> read_bif(open_network("alarm"))
    <BeliefNetwork of 37 variables and 46 arcs>
    """
    content: bytes | str
    if isinstance(file, str | os.PathLike):
        filename = os.fspath(file)
        content = Path(file).read_bytes()
    elif hasattr(file, "read"):
        filename = getattr(file, "name", "the BIF file")
        content = file.read()
    else:
        raise TypeError(f"file must be a path or an open file, not {type(file).__name__}")
    try:
        return _Parser(_decode_content(content)).parse_network()
    except ValueError as error:
        raise ValueError(f"Cannot read {filename}. {error}") from None


def load_network(name: str) -> BeliefNetwork:
    """Load a bundled belief network.

    Parameters
    ----------
    name : {"earthquake", "asia", "child", "insurance", "alarm", "hailfinder", "pathfinder"}
        The network's name.

    Returns
    -------
    BeliefNetwork
        The network, as `read_bif` reads it.
    """
    return read_bif(datasets.open_network(name))


def _decode_content(content: bytes | str) -> str:
    """Return decompressed text, with Unix line endings and no byte order mark."""
    try:
        if isinstance(content, bytes):
            if content.startswith(_GZIP_MAGIC):
                content = gzip.decompress(content)
            content = content.decode()
    except UnicodeDecodeError as error:
        raise ValueError(f"It is not UTF-8 text ({error}); save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"Its gzip data is corrupt: {error}") from None
    return re.sub(r"\r\n?", "\n", content.removeprefix("\ufeff"))


class _Block(NamedTuple):
    header: re.Match[str]  # of _BLOCK: the keyword, and the text before the brace
    statements: list[re.Match[str]]  # of _TYPE or _ROW


class _Parser:
    """A scanner that splits the text into blocks, and then builds the variables and tables."""

    def __init__(self, text: str) -> None:
        self._text = _QUOTED_OR_COMMENT.sub(_replace_comment, text)
        self._offset = 0
        self._states: dict[str, list[str]] = {}

    def parse_network(self) -> BeliefNetwork:
        # A table may precede its variable's declaration, so all blocks are scanned first.
        blocks = self._scan_blocks()
        for block in blocks["variable"]:
            self._declare_variable(block)
        parents = {}
        tables = {}
        for block in blocks["probability"]:
            name, *parent_names = self._parse_family(block.header)
            if name in tables:
                raise self._make_error(block.header.start(), f"{name!r} has a second table")
            parents[name] = parent_names
            tables[name] = self._parse_table(name, parent_names, block)
        return BeliefNetwork(self._states, parents, tables)

    def _scan_blocks(self) -> dict[str, list[_Block]]:
        blocks: dict[str, list[_Block]] = {"network": [], "variable": [], "probability": []}
        while self._skip_ignored() < len(self._text):
            header = self._consume_match(_BLOCK, "a network, variable or probability block")
            keyword = header[1].lower()
            statements: list[re.Match[str]] = []
            while not self._text.startswith("}", self._skip_ignored()):
                if keyword == "probability":
                    statement = self._consume_match(_ROW, "a row of probabilities that ends in ';'")
                elif keyword == "variable" and not statements:
                    statement = self._consume_match(_TYPE, "'type discrete [ n ] { states }'")
                else:
                    break
                statements.append(statement)
            self._consume_match(_CLOSING_BRACE, "'}'")
            blocks[keyword].append(_Block(header, statements))
        return blocks

    def _declare_variable(self, block: _Block) -> None:
        name = block.header[2].strip().strip('"')
        offset = block.header.start()
        if name in self._states:
            raise self._make_error(offset, f"{name!r} is declared twice")
        if not block.statements:
            raise self._make_error(offset, f"{name!r} has no 'type discrete' line")
        count_text, states_text = block.statements[0].groups()
        states = _split_names(states_text, int(count_text))
        if len(states) != int(count_text):
            message = f"{name!r} declares {count_text} states but lists {len(states)}"
            raise self._make_error(offset, message)
        self._states[name] = states

    def _parse_family(self, header: re.Match[str]) -> list[str]:
        """Return the variable that a probability block is for, followed by its parents."""
        text = header[2].strip().removeprefix("(").removesuffix(")").replace("|", ",")
        names: list[str] = []
        for item in _split_on_commas(text):
            # Spaces separate names too, unless the whole item is a declared name.
            is_declared = _resolve_name(item, self._states) in self._states
            words = [item] if is_declared else _split_on_spaces(item)
            names.extend(_resolve_name(word, self._states) for word in words)
        for name in names or [""]:
            if name not in self._states:
                message = describe_unknown_name("variable", name, self._states)
                raise self._make_error(header.start(), message)
        return names

    def _parse_table(self, name: str, parents: list[str], block: _Block) -> np.ndarray:
        parent_states = [self._states[parent] for parent in parents]
        state_codes = [
            {state: code for code, state in enumerate(states)} for states in parent_states
        ]
        parent_shape = tuple(map(len, parent_states))
        n_states = len(self._states[name])
        n_entries = math.prod(parent_shape) * n_states
        if n_entries > MAX_TABLE_SIZE:
            raise self._make_error(
                block.header.start(),
                f"the table of {name!r} has {n_entries:,} entries; the limit is {MAX_TABLE_SIZE:,}",
            )

        table = np.zeros((*parent_shape, n_states))
        is_defined = np.zeros(parent_shape, bool)
        default_row = None
        for row in block.statements:
            keyword = (row[1] or "").lower()
            if keyword == "default":
                default_row = self._parse_numbers(name, row, n_states)
                continue
            index: tuple[int, ...]
            values: ArrayLike
            if keyword == "table":
                # The whole table, with the variable's own axis first.
                numbers = self._parse_numbers(name, row, n_entries)
                index = ()
                values = np.moveaxis(np.reshape(numbers, (n_states, *parent_shape)), 0, -1)
            else:
                index = self._parse_configuration(parents, state_codes, row)
                values = self._parse_numbers(name, row, n_states)
            if is_defined[index].any():
                raise self._make_error(row.start(), f"the table of {name!r} gives a row twice")
            table[index] = values
            is_defined[index] = True

        if default_row is not None:
            table[~is_defined] = default_row
        elif not is_defined.all():
            codes = np.unravel_index(is_defined.argmin(), parent_shape)
            configuration = ", ".join(
                states[code] for states, code in zip(parent_states, codes, strict=True)
            )
            message = f"the table of {name!r} lacks the row ({configuration})"
            raise self._make_error(block.header.start(), message)
        return table

    def _parse_configuration(
        self, parents: list[str], state_codes: list[dict[str, int]], row: re.Match[str]
    ) -> tuple[int, ...]:
        """Return the indices of the parents' states that label `row`."""
        states = _split_names(row[2], len(parents))
        if len(states) != len(parents):
            message = f"({row[2]}) must name a state for each of {parents}"
            raise self._make_error(row.start(), message)
        configuration = []
        for parent, codes, written_state in zip(parents, state_codes, states, strict=True):
            state = _resolve_name(written_state, codes)
            if state not in codes:
                raise self._make_error(row.start(), f"{parent!r} has no state {state!r}")
            configuration.append(codes[state])
        return tuple(configuration)

    def _parse_numbers(self, name: str, row: re.Match[str], n_values: int) -> list[float]:
        try:
            values = [float(word) for word in row[3].replace(",", " ").split()]
        except ValueError as error:
            raise self._make_error(row.start(), f"in the table of {name!r}, {error}") from None
        if len(values) != n_values:
            message = f"{name!r} needs {n_values} numbers, not {len(values)}"
            raise self._make_error(row.start(), message)
        return values

    def _skip_ignored(self) -> int:
        """Advance past whitespace and properties, and return the new offset."""
        self._consume_match(_IGNORED, "")  # matches the empty string, so it cannot fail
        return self._offset

    def _consume_match(self, pattern: re.Pattern[str], expected: str) -> re.Match[str]:
        match = pattern.match(self._text, self._offset)
        if not match:
            excerpt = self._text[self._offset : self._offset + _MAX_EXCERPT_LENGTH]
            excerpt = excerpt.partition("\n")[0]
            actual = repr(excerpt) if excerpt else "the end of the file"
            raise self._make_error(self._offset, f"expected {expected}, but found {actual}")
        self._offset = match.end()
        return match

    def _make_error(self, offset: int, message: str) -> ValueError:
        line_number = self._text.count("\n", 0, offset) + 1
        return ValueError(f"Line {line_number}: {message}")


def _replace_comment(match: re.Match[str]) -> str:
    """Keep a quoted string, and blank out a comment without changing the line numbers."""
    text = match[0]
    return text if text.startswith('"') else " " + "\n" * text.count("\n")


def _resolve_name(name: str, declared: Collection[str]) -> str:
    """Return `name`, or the one declared name that differs from it only in letter case."""
    if name in declared:
        return name
    matches = [other for other in declared if other.casefold() == name.casefold()]
    return matches[0] if len(matches) == 1 else name


def _split_on_commas(text: str) -> list[str]:
    return [quoted or unquoted.strip() for quoted, unquoted in _ITEM.findall(text)]


def _split_on_spaces(text: str) -> list[str]:
    return [quoted or unquoted for quoted, unquoted in _WORD.findall(text)]


def _split_names(text: str, n_names: int) -> list[str]:
    """Split on commas if that gives `n_names` names, which may hold spaces, or else on spaces."""
    names = _split_on_commas(text)
    return names if len(names) == n_names else _split_on_spaces(text)
