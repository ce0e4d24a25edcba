"""A process that imports the scientific packages once, and forks a kernel for each request.

Those imports cost about four seconds, which each page would otherwise pay. No method of `lib` is
imported, so a page's inputs are still just the modules that it uses. Each request is a line of
JSON on standard input, and its reply is the kernel's process ID.
"""

import gc
import importlib
import json
import os
import signal
import sys
from typing import Any

_PRELOADED_MODULES = (
    "ipykernel.kernelapp",
    "ipykernel.debugger",
    "matplotlib.pyplot",
    "numba",
    "pandas",
    "scipy.stats",
    "sklearn.base",
)


def serve_requests() -> dict[str, Any] | None:
    """Return a request in each forked child, and None in the server once its input is closed."""
    # A kernel sets this before any page imports Matplotlib.
    if not os.environ.get("MPLBACKEND"):
        os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # or the debugger warns on the terminal
    gc.disable()
    for name in _PRELOADED_MODULES:
        importlib.import_module(name)
    # pandas picks this default only if it is imported inside a running kernel.
    sys.modules["pandas"].set_option("display.max_columns", 20)
    gc.freeze()  # a collection in a child would otherwise copy every page that holds an object
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system reaps the kernels
    for line in sys.stdin:
        if not (pid := os.fork()):
            return json.loads(line)
        print(pid, flush=True)
    return None


def run_kernel(request: dict[str, Any], server_pid: int) -> None:
    """Turn a forked child into the kernel that `request` describes. It exits with the server."""
    from ipykernel.kernelapp import IPKernelApp

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    os.chdir(request["cwd"])
    os.environ.update(request["env"])
    with open(os.devnull, "rb") as empty, open(request["log"], "ab") as log:  # noqa: PTH123
        for file, descriptor in ((empty, 0), (log, 1), (log, 2)):
            os.dup2(file.fileno(), descriptor)
    sys.argv[1:] = request["arguments"]
    IPKernelApp.launch_instance(parent_handle=server_pid)


if __name__ == "__main__":
    server_pid = os.getpid()
    if request := serve_requests():
        run_kernel(request, server_pid)
