"""The parts of `Uploader`: its form, and the transfer of files to and from the browser."""
