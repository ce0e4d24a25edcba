"""A real `pregpu lab` server on the loopback address."""

import contextlib
import os
import socket
import subprocess
import time
import urllib.request

import psutil

TOKEN = "for-tests"


@contextlib.contextmanager
def serve_jupyterlab(command, directory, environment):
    """Runs `command`, and yields the server's address once it answers."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = [
        "--no-browser",
        "--ip=127.0.0.1",
        f"--port={port}",
        "--LabApp.extension_manager=readonly",
    ]
    options += ["--allow-root"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    private = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR")
    environment = (
        environment | dict.fromkeys(private, str(directory / ".jupyter")) | {"JUPYTER_TOKEN": TOKEN}
    )
    address = f"http://127.0.0.1:{port}"
    log = directory / "lab.log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            [*command, *options], cwd=directory, env=environment, stdout=output, stderr=output
        )
    try:
        for _ in range(600):
            assert server.poll() is None, log.read_text(encoding="utf-8")
            with contextlib.suppress(OSError):
                request_json(address, "api/status")
                break
            time.sleep(0.2)
        yield address
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            for child in psutil.Process(server.pid).children(recursive=True):
                child.kill()
        server.kill()
        server.wait()


def request_json(address, path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{address}/{path}?token={TOKEN}", timeout=30) as response:
        return response.read().decode()
