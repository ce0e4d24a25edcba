"""The model file: a NumPy ``.npz`` archive of plain arrays, with a JSON manifest.

The manifest is a tree of the dataclasses in a fixed list, by class and field name. Those names
are the format: to change one, raise `FORMAT_VERSION` and convert older manifests on loading.
Nothing is unpickled, and no class outside the list can be named.
"""

import dataclasses
import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

FORMAT_VERSION = 1
_FORMAT_NAME = "pregpu model"


class NewerFormatError(ValueError):
    """A model file from a later release."""


def serialize(root: Any) -> bytes:
    """Return the file for a tree of dataclasses, lists, arrays and JSON scalars."""
    arrays: dict[str, Any] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = f"array_{len(arrays)}"
            arrays[name] = value
            return {"array": name}
        if dataclasses.is_dataclass(value):
            fields = {f.name: encode(getattr(value, f.name)) for f in dataclasses.fields(value)}
            return {"class": type(value).__name__, "fields": fields}
        if isinstance(value, list):
            return [encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    manifest = {"format": _FORMAT_NAME, "version": FORMAT_VERSION, "model": encode(root)}
    arrays["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def deserialize(path: Path, classes: Iterable[type]) -> Any:
    """Return the tree in the file at `path`, built from `classes`.

    A damaged file may raise any exception; the archive's checksums catch altered bytes.
    """
    classes_by_name = {cls.__name__: cls for cls in classes}
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        manifest = json.loads(archive["manifest"].tobytes())
        if manifest["format"] != _FORMAT_NAME:
            raise ValueError(f"its format is {manifest['format']!r}")
        if manifest["version"] > FORMAT_VERSION:
            raise NewerFormatError(
                f"{path.name} has format version {manifest['version']}, and this release reads up "
                f"to version {FORMAT_VERSION}. Upgrade before-the-gpu."
            )

        def decode(value: Any) -> Any:
            if isinstance(value, list):
                return [decode(item) for item in value]
            if not isinstance(value, dict):
                return value
            if "array" in value:
                return archive[value["array"]]
            fields = {name: decode(field) for name, field in value["fields"].items()}
            return classes_by_name[value["class"]](**fields)

        return decode(manifest["model"])
