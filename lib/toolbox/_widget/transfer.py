"""Widgets that move files between the browser and the kernel."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import anywidget
import traitlets

from lib.toolbox._io import limits
from lib.toolbox._io.dataset import prefix_errors

# Jupyter closes the websocket, with no error, on a message of more than 10 MiB from the browser.
CHUNK_BYTES = 4_000_000
_DIRECTORY = Path(__file__).parent


class _Upload(NamedTuple):
    id: str
    path: Path
    size: int


class FileInput(anywidget.AnyWidget):
    """A file chooser that copies its file to a temporary directory, in chunks.

    `path` is None until the file is complete. `on_error` receives the cause of a failed upload,
    after which no file is held.
    """

    _esm = _DIRECTORY / "file_input.js"
    _css = _DIRECTORY / "style.css"
    label = traitlets.Unicode().tag(sync=True)
    accept = traitlets.Unicode().tag(sync=True)
    status = traitlets.Unicode().tag(sync=True)
    path = traitlets.Instance(Path, allow_none=True)
    is_uploading = traitlets.Bool()

    def __init__(
        self, label: str, suffixes: Iterable[str], on_error: Callable[[str], None]
    ) -> None:
        super().__init__(label=label, accept=",".join(suffixes))
        self._on_error = on_error
        self._directory: tempfile.TemporaryDirectory[str] | None = None
        self._upload: _Upload | None = None
        self.on_msg(self._handle_event)

    def remove_file(self) -> None:
        """Delete the copy of the file, and cancel any upload."""
        if self._directory is not None:
            self._directory.cleanup()
        self._directory = self._upload = None
        self.status = ""
        self.path = None
        self.is_uploading = False

    def _handle_event(self, _: Any, content: dict[str, Any], buffers: Sequence[bytes]) -> None:
        try:
            if content["event"] == "remove":
                self.remove_file()
            elif content["event"] == "start":
                self._start_upload(content["id"], Path(content["name"]).name, content["size"])
            elif self._upload is not None and content["id"] == self._upload.id:
                if content["event"] == "error":
                    raise ValueError(
                        f"{self._upload.path.name} cannot be read: {content['message']}"
                    )
                self._append_chunk(self._upload, buffers[0])
        except (ValueError, OSError) as error:
            self.remove_file()
            self._on_error(str(error))

    def _start_upload(self, upload_id: str, name: str, size: int) -> None:
        self.remove_file()
        self.status = name
        with prefix_errors(name):
            limits.check_byte_count(size)
        self.is_uploading = True
        self._directory = tempfile.TemporaryDirectory(prefix="pregpu-upload-")
        self._upload = _Upload(upload_id, Path(self._directory.name, name), size)
        self._append_chunk(self._upload, b"")

    def _append_chunk(self, upload: _Upload, chunk: bytes) -> None:
        """Store `chunk`, and then request the next one or complete the upload."""
        with upload.path.open("ab") as file:
            file.write(chunk)
            offset = file.tell()
        if offset < upload.size:
            self.status = f"{upload.path.name}: {offset / upload.size:.0%} uploaded"
            self.send({"id": upload.id, "start": offset, "stop": offset + CHUNK_BYTES})
        else:
            self._upload = None
            self.status = upload.path.name
            self.path = upload.path
            self.is_uploading = False


class ResultView(anywidget.AnyWidget):
    """Download links for `files`, which maps names to bytes, above the HTML page `report`.

    The report's root-relative links are resolved against the Jupyter server. They become plain
    text if that server does not serve the book.
    """

    _esm = _DIRECTORY / "result_view.js"
    _css = _DIRECTORY / "style.css"
    files = traitlets.Dict().tag(sync=True)
    report = traitlets.Unicode().tag(sync=True)
