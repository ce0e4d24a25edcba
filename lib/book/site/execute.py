"""Concurrent execution of pages, each in its own Jupyter kernel."""

import ast
import asyncio
import collections
import contextlib
import json
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import joblib
import psutil
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode

from lib._dependencies import Input, compute_fingerprint
from lib.book._output import FRAMES, RESULTS
from lib.book.site.cluster import DASK
from lib.book.site.distributions import find_distributions, load_versions
from lib.book.site.forking import ForkProvisioner, ForkServer
from lib.book.site.pages import Page, Run, find_expressions, substitute_expressions
from lib.rerun.records import RECORDS_MIME

_BYTES_PER_PAGE = 4 << 30
_POLL_SECONDS = 0.2
_MIN_PAGES_TO_FORK = 5  # the fork server imports more than most single pages do
# Imports and compilation create millions of long-lived objects, which the default threshold of 700
# allocations would have the garbage collector scan again and again.
_KERNEL_SETUP = "import gc; gc.set_threshold(50_000); del gc"
_THREAD_COUNT_VARIABLES = (
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_ANSI_COLOR_CODES = re.compile(r"\x1b\[[0-9;]*m")
_MARKDOWN_METACHARACTERS = re.compile(r"[\\`*_\[\]<>$|&#]")
_PROBE = "__import__('importlib').import_module('lib.book.site.probe')"
_CLUSTER = _PROBE.replace("probe", "cluster")
_REASSIGNMENT_MESSAGE = (
    "A later cell changes this value. JupyterLab's Run All evaluates the prose last, "
    "so it would show the wrong number. Use a name of its own."
)


def count_workers() -> int:
    """Return how many pages the machine's cores and memory can run at once."""
    return max(1, min(joblib.cpu_count(), psutil.virtual_memory().total // _BYTES_PER_PAGE))


def run_pages(
    pages: Sequence[Page],
    results: Path | None,
    on_finish: Callable[[Page], None],
    poll: Callable[[], None] = lambda: None,
    all_cores_free: threading.Event | None = None,
) -> None:
    """Run and store each page, in order. `results` is for the pages that sum up others.

    `poll` is called several times a second, and an exception from it stops every page. Until
    `all_cores_free` is set, one core is left to the caller.
    """
    if not pages:
        return
    import matplotlib.font_manager  # noqa: F401  Builds the font cache, or pages would race to.

    load_versions()  # before any page imports a distribution, which could be upgraded meanwhile
    n_cores = joblib.cpu_count()
    n_workers = min(count_workers(), len(pages))
    environment = {key: value for key, value in os.environ.items() if key != RESULTS}
    # Threads are oversubscribed twofold, so that no core idles when another page ends.
    environment |= {
        "LOKY_MAX_CPU_COUNT": str(min(n_cores, 2 * n_cores // n_workers)),
        "TQDM_DISABLE": "1",
    }
    # BLAS and OpenMP threads spin while they wait, which beside another page makes a factorization
    # up to ten times slower. Their number would also change its rounding.
    environment |= dict.fromkeys(_THREAD_COUNT_VARIABLES, "1")
    if results is not None:
        environment[RESULTS] = str(results)
    queue = collections.deque(pages)
    # Windows has no fork, and the system libraries of macOS are not safe across one.
    uses_fork = sys.platform == "linux" and len(pages) >= _MIN_PAGES_TO_FORK
    server = ForkServer(environment) if uses_fork else None

    async def run_worker(uses_last_core: bool) -> None:
        while queue:
            if uses_last_core and all_cores_free and not all_cores_free.is_set():
                await asyncio.sleep(_POLL_SECONDS)
                continue
            page = queue.popleft()
            page.delete_cached_run()
            page.save_run(await _run_page(page, environment | {FRAMES: str(page.frames)}, server))
            on_finish(page)

    async def run_workers() -> None:
        async with asyncio.TaskGroup() as group:
            workers = [group.create_task(run_worker(i + 1 == n_cores)) for i in range(n_workers)]
            while not all(worker.done() for worker in workers):
                poll()
                await asyncio.wait(workers, timeout=_POLL_SECONDS)

    # ZeroMQ cannot use the loop that Windows picks by default.
    with (
        contextlib.closing(server) if server else contextlib.nullcontext(),
        asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner,
    ):
        runner.run(run_workers())


class _ExpressionError(Exception):
    """An inline expression raised an exception. The message is its traceback."""


async def _run_page(page: Page, environment: dict[str, str], server: ForkServer | None) -> Run:
    notebook = page.parse_notebook()
    page.start_time = start_time = time.time()
    run = Run(page.key, notebook)
    # With no directories to search, "python3" means this interpreter and never a user's own kernel.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    if server:
        manager.provisioner = ForkProvisioner(server, manager)
    client = NotebookClient(notebook, manager, record_timing=False, store_widget_state=False)
    # After 4 s by default, nbclient drops a cell's unread output, and Sphinx may hold the GIL.
    client.iopub_timeout = 600
    client.extra_arguments = [
        "--HistoryManager.enabled=False",
        f"--IPKernelApp.code_to_run={_KERNEL_SETUP}",
    ]
    with page.log.open("wb") as log:
        await client.async_start_new_kernel(cwd=page.source.parent, env=environment, stderr=log)
    memory_task = asyncio.create_task(_track_memory(manager, run))
    try:
        await client.async_start_new_kernel_client()
        await _evaluate_expression(client, f"{_PROBE}.install_audit_hook()")
        if DASK in environment:
            await _evaluate_expression(client, f"{_CLUSTER}.use_cluster({environment[DASK]!r})")
        run.error = await _run_cells(client, page)
        if not run.error:
            # Any directory down to the page's own may be a link that leads out of the book.
            directories = page.source.parents[: page.name.count("/") + 1]
            watched = [*map(str, directories), *filter(None, [environment.get(RESULTS)])]
            inputs = json.loads(
                await _evaluate_expression(client, f"{_PROBE}.list_inputs(*{watched!r})")
            )
            run.inputs = [
                (source, _fingerprint_if_unmodified(source, start_time)) for source in inputs
            ]
            imports = await _evaluate_expression(client, f"{_PROBE}.list_imports()")
            run.distributions = find_distributions(json.loads(imports))
    finally:
        memory_task.cancel()
        if client.kc is not None:
            client.kc.stop_channels()
        await manager.shutdown_kernel(now=True)
    run.seconds = time.time() - start_time
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            records = output.get("data", {}).pop(RECORDS_MIME, {})
            run.claims += records.get("claims", ())
            run.walls += records.get("walls", ())
    return run


async def _run_cells(client: NotebookClient, page: Page) -> str:
    """Run the code and fill in the prose's expressions. Returns the first failure, if any."""
    execution_count = 0
    location = ""
    evaluated: list[tuple[str, str, str]] = []
    try:
        for index, cell in enumerate(client.nb.cells):
            description = "an inline expression"
            if cell.cell_type == "code":
                execution_count += 1
                description = f"code cell {execution_count}"
            location = f"{description}, from line {client.nb.metadata.source_map[index]}"
            await client.async_execute_cell(cell, index, execution_count=execution_count)
            if cell.cell_type == "markdown":
                evaluated += [
                    (location, *pair) for pair in (await _substitute_values(client, cell)).items()
                ]
        for location, code, value in evaluated:  # noqa: B007
            if await _evaluate_expression(client, code) != value:
                raise _ExpressionError(f"{code}\n{_REASSIGNMENT_MESSAGE}")
    except (CellExecutionError, DeadKernelError, _ExpressionError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from error  # nbclient calls Ctrl-C a dead kernel
        detail = _ANSI_COLOR_CODES.sub("", str(error)).strip()
        if isinstance(error, DeadKernelError):
            detail += "\n" + page.log.read_text(encoding="utf-8", errors="replace")[-2000:]
        return f"{page.name} failed in {location} of {page.source.name}:\n{detail}"
    return ""


async def _substitute_values(client: NotebookClient, cell: NotebookNode) -> dict[str, str]:
    values = {
        code: await _evaluate_expression(client, code) for code in find_expressions(cell.source)
    }
    cell.source = substitute_expressions(
        cell.source, lambda code: _MARKDOWN_METACHARACTERS.sub(r"\\\g<0>", values[code])
    )
    return values


async def _evaluate_expression(client: Any, code: str) -> str:
    reply = await client.kc.execute(
        "", silent=True, user_expressions={"value": f"str(({code}))"}, reply=True
    )
    value = reply["content"]["user_expressions"]["value"]
    if value["status"] != "ok":
        raise _ExpressionError(f"{code}\n{value['ename']}: {value['evalue']}")
    return ast.literal_eval(value["data"]["text/plain"])


def _fingerprint_if_unmodified(source: Input, start_time: float) -> str:
    file = Path(source[0])
    modification_times = [
        path.lstat().st_mtime for path in (file, *file.parents) if path.is_symlink()
    ]
    if file.is_file():
        modification_times.append(file.stat().st_mtime)
    was_modified = any(start_time < modified <= time.time() for modified in modification_times)
    return "unknown" if was_modified else compute_fingerprint(source)


async def _track_memory(manager: Any, run: Run) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        kernel = psutil.Process(manager.provisioner.pid)
        while True:
            # On Windows, a virtual environment's python.exe only launches the real one.
            size = sum(process.memory_info().rss for process in (kernel, *kernel.children()))
            run.peak_mb = max(run.peak_mb, size / 2**20)
            await asyncio.sleep(_POLL_SECONDS)
