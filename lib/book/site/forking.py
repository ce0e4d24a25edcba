"""Starts a page's kernel through `fork_server`, in place of a new interpreter."""

import asyncio
import contextlib
import json
import subprocess
import sys
import threading
from typing import Any

import psutil
from jupyter_client import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner


class ForkServer:
    """A running `fork_server`. Its kernels exit when it is closed."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._lock = threading.Lock()
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "lib.book.site.fork_server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            text=True,
            start_new_session=True,  # Ctrl-C is for the build, which then stops its kernels
        )

    def fork_kernel(self, **request: Any) -> int:
        """Return the process ID of a new kernel. The first call waits for the server's imports."""
        with self._lock:
            print(json.dumps(request), file=self._process.stdin, flush=True)
            reply = self._process.stdout.readline()
        if not reply:
            raise RuntimeError(f"the fork server exited with status {self._process.wait()}")
        return int(reply)

    def close(self) -> None:
        """Stop the server."""
        self._process.kill()
        self._process.communicate()


class ForkProvisioner(LocalProvisioner):
    """Manages a kernel that is a child of `server`, and not of this process."""

    process: Any  # a psutil.Process in place of a Popen

    def __init__(self, server: ForkServer, manager: AsyncKernelManager) -> None:
        super().__init__(parent=manager, kernel_spec=manager.kernel_spec)
        self._server = server

    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        """Fork a kernel with the arguments of `cmd`. Its output goes to the file of `stderr`."""
        self.pid = self.pgid = await asyncio.to_thread(
            self._server.fork_kernel,
            arguments=cmd[cmd.index("-f") :],
            cwd=str(options["cwd"]),
            env=options["env"],
            log=options["stderr"].name,
        )
        self.process = psutil.Process(self.pid)
        return self.connection_info

    async def poll(self) -> int | None:
        """Return None while the kernel runs. Only its parent can read its real exit status."""
        return None if self.process and self.process.is_running() else 0

    async def wait(self) -> int:
        """Wait until the kernel has exited."""
        while await self.poll() is None:
            await asyncio.sleep(0.02)
        self.process = None
        return 0

    async def send_signal(self, signum: int) -> None:
        """Signal the kernel's process group, unless the kernel has exited."""
        with contextlib.suppress(psutil.NoSuchProcess):
            await super().send_signal(signum)
