"""Run cells through nbval's kernel runner, under limits of time and memory.

Only the runner is used, since a comment in a cell can change whether nbval passes it.
"""

import secrets
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psutil
import zmq
from jupyter_client.blocking import BlockingKernelClient
from nbval.kernel import RunningKernel

from ldfcourse.grading import GradingError
from ldfcourse.grading.rpc import END_OF_SESSION, MAX_MESSAGE_BYTES, AnswerError, RpcChannel
from ldfcourse.grading.runner.launcher import KernelLauncher

MAX_PROCESSES = 32
_STARTUP_SECONDS = 120
_POLL_MILLISECONDS = 100


@dataclass(frozen=True)
class Limits:
    """What one top-level statement, or one check, may use."""

    seconds: float = 20
    megabytes: int = 2048


class KernelTerminated(BaseException):
    """The kernel is unusable. This is no ``Exception``, so that a check cannot catch it."""


class _ListeningClient(BlockingKernelClient):
    """Binds its sockets and lets the kernel connect; see ``kernel_server``."""

    def bind_channel(self, channel: str) -> zmq.Socket:
        socket = self.context.socket(zmq.DEALER)
        socket.identity, socket.linger, socket.sndtimeo = self.session.bsession, 0, 1000
        socket.maxmsgsize, socket.rcvhwm = 2 * MAX_MESSAGE_BYTES, 4
        socket.bind(
            f"ipc://{self.ip}/{channel}" if self.transport == "ipc" else "tcp://127.0.0.1:*"
        )
        return socket

    def connect_shell(self, identity: bytes | None = None) -> zmq.Socket:
        return self.bind_channel("shell")

    def connect_stdin(self, identity: bytes | None = None) -> zmq.Socket:
        return self.bind_channel("stdin")


class Kernel(RunningKernel):
    """A new kernel. A fork server imports the modules ``preload`` before it forks."""

    def __init__(
        self, launcher: KernelLauncher, limits: Limits, preload: Iterable[str] = ()
    ) -> None:
        self._launcher, self._limits = launcher, limits
        self.kc = _ListeningClient(context=zmq.Context())
        if sys.platform == "linux":
            self.kc.transport, self.kc.ip = "ipc", str(launcher.directory)
        key = secrets.token_hex()
        self.kc.session.key = key.encode()
        self._sockets = {
            "shell": self.kc.shell_channel.socket,
            "stdin": self.kc.stdin_channel.socket,
        }
        addresses = {name: socket.last_endpoint.decode() for name, socket in self._sockets.items()}
        request = {"key": key, "addresses": addresses, "preload": sorted(preload)}
        try:
            launcher.start_kernel(
                request | {"memory": limits.megabytes << 20, "sandboxed": launcher.is_sandboxed}
            )
            self._seconds_left = float(_STARTUP_SECONDS)
            for socket in self._sockets.values():
                self._poll_sockets([socket], zmq.POLLOUT)
        except BaseException as error:
            self.stop()
            if isinstance(error, KernelTerminated):
                raise GradingError(f"A kernel could not start: it {error}.") from None
            raise

    def execute(self, source: str, *, is_trusted: bool = False) -> AnswerError | None:
        """Execute a cell and return its error, if any. Trusted code gets the start-up timeout."""
        self._seconds_left = _STARTUP_SECONDS if is_trusted else self._limits.seconds
        with _terminate_on_malformed_message():
            self.execute_cell_input(source, allow_stdin=False)
            reply = self._receive_message("shell")
            if reply["status"] == "ok":
                return None
            if reply["ename"] == "MemoryError":
                raise self.make_memory_error()
            return AnswerError(str(reply["ename"])[:80], str(reply["evalue"])[:400])

    @contextmanager
    def serve_answer(self, name: str) -> Iterator[RpcChannel]:
        """Run the trusted cell that calls the answer ``name``, for as long as the block lasts."""
        self._seconds_left = self._limits.seconds
        module = "ldfcourse.grading.runner.kernel_server"
        cell = f"from {module} import serve_answer as _ldf_serve; _ldf_serve({name!r})"
        with _terminate_on_malformed_message():
            self.execute_cell_input(cell, allow_stdin=True)
            self._receive_message("stdin")
        yield RpcChannel(self._exchange_messages)
        with _terminate_on_malformed_message():
            self.kc.input(END_OF_SESSION)
            self._receive_message("shell")

    def make_memory_error(self) -> KernelTerminated:
        """Return the error for code that has exceeded the memory limit."""
        return KernelTerminated(f"needed over {self._limits.megabytes} MB of memory")

    def stop(self) -> None:
        """Kill the kernel and its descendants."""
        self._launcher.stop_kernel()
        self.kc.context.destroy(linger=0)

    def _exchange_messages(self, message: str) -> str:
        with _terminate_on_malformed_message():
            self.kc.input(message)
            return str(self._receive_message("stdin")["prompt"])

    def _receive_message(self, channel: str) -> dict[str, Any]:
        if self._sockets[channel] not in self._poll_sockets(self._sockets.values(), zmq.POLLIN):
            raise KernelTerminated("ended the cell that was calling it")
        # nbval's get_message would format each message for its debug log.
        receiver = self.kc.shell_channel if channel == "shell" else self.kc.stdin_channel
        message = receiver.get_msg(1)
        return dict(message["content"])

    def _poll_sockets(self, sockets: Iterable[zmq.Socket], event: int) -> dict[zmq.Socket, int]:
        """Wait for a socket, charging the time to the kernel and enforcing its limits."""
        poller = zmq.Poller()
        for socket in sockets:
            poller.register(socket, event)
        while self._seconds_left > 0:
            start = time.monotonic()
            ready = poller.poll(_POLL_MILLISECONDS)
            if not ready:
                self._enforce_process_limits()
            # A longer gap means that the grader itself was suspended.
            self._seconds_left -= min(time.monotonic() - start, 1)
            if ready:
                return dict(ready)
        raise KernelTerminated(f"was still running at the timeout of {self._limits.seconds:g} s")

    def _enforce_process_limits(self) -> None:
        processes = self._launcher.list_kernel_processes()
        if not processes:
            raise KernelTerminated("crashed the kernel")
        if len(processes) > MAX_PROCESSES:
            raise KernelTerminated(f"started over {MAX_PROCESSES} processes")
        with suppress(psutil.NoSuchProcess):
            if (
                sum(process.memory_info().rss for process in processes) >> 20
                > self._limits.megabytes
            ):
                raise self.make_memory_error()


@contextmanager
def _terminate_on_malformed_message() -> Iterator[None]:
    """The student's code shares a process with the kernel, so any message may be malformed."""
    try:
        yield
    except Exception as error:
        raise KernelTerminated("crashed the kernel") from error
