"""The coordinator's handle on a worker process, which may crash or hang without ending the run.

A shared process pool loses every task when one process dies, and cannot identify the cause. A worker executes one task
at a time and records each plugin call in a status file, so its exit is attributed to exactly one plugin.
"""

import json
import logging
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event, Thread
from typing import Any

from ...scenes.common.filesystem import get_cache_directory
from .fork_server import POLL_INTERVAL_SECONDS, THREAD_COUNT_VARIABLES
from .gpus import Gpu
from .processes import ProcessTree
from .worker_context import SystemExecutionError
from .worker_main import serve_tasks
from .worker_protocol import CallStatus, MessageType, receive_message, run_task, send_message

logger = logging.getLogger(__name__)

_GRACE_PERIOD_SECONDS = 0.5
"""After a timeout, the time that a worker gets to write its traceback."""
_MIN_HEARTBEAT_TIMEOUT_SECONDS = 30
"""Rendering holds the GIL too, and a plugin's short time limit must not apply to it."""


class WorkerProcess:
    """A `Worker` in a child process.

    Args:
        directory: Its working directory.
        one_thread: Whether numerical libraries get one thread, unless the environment sets another number.
        cache_directory: By default, that of this process.
        gpu: The only GPU that it sees. By default it sees those of this process.
    """

    def __init__(
        self, directory: Path, one_thread: bool = True, cache_directory: Path | None = None, gpu: Gpu | None = None
    ) -> None:
        logger.info("Starting a worker process in %s", directory)
        self._status_file = TemporaryFile()  # noqa: SIM115 - closed by `close`
        status_fd = self._status_file.fileno()
        environment = _build_environment(one_thread) | (gpu.environment if gpu else {})
        environment["SELDBENCH_CACHE"] = str(cache_directory or get_cache_directory())
        self._tree = ProcessTree(serve_tasks, directory, environment, status_fd)
        self._timed_out_call: CallStatus | None = None
        self._closing = Event()
        self._watchdog = Thread(target=self._run_watchdog, daemon=True)
        self._watchdog.start()

    def call[Result](self, task: Callable[[], Result], handle_request: Callable[[Any], Any] | None = None) -> Result:
        """See `Worker.call`."""
        result: Result = run_task(self.exchange_messages, task, handle_request)
        return result

    def exchange_messages(self, message: Any) -> tuple[MessageType, Any]:
        """Send a task, or the response to a request, and return the worker's next message."""
        if not self._tree.is_running():
            raise self._create_exit_error()
        try:
            send_message(self._tree.stdin, message)
            message_type, value = pickle.loads(receive_message(self._tree.stdout))
        except EOFError, BrokenPipeError:
            raise self._create_exit_error() from None
        return message_type, value

    def close(self) -> None:
        """Kill the worker and all of its descendants."""
        self._closing.set()
        self._watchdog.join()
        self._status_file.close()
        self._tree.stdout.close()
        with suppress(BrokenPipeError):
            self._tree.stdin.close()

    def _run_watchdog(self) -> None:
        """Kill the process tree on a timeout, on its exit or on `close`. That also unblocks the pipe I/O of `call`."""
        previous_state = None
        elapsed_seconds = 0.0
        try:
            while not self._closing.wait(POLL_INTERVAL_SECONDS) and self._tree.is_running():
                status, _ = self._read_status()
                if not status or not status.timeout:
                    continue
                if status.is_active:
                    state = (status, 0)
                    timeout = status.timeout + _GRACE_PERIOD_SECONDS
                else:  # a plugin's thread can stop the process or hold the GIL after the call has returned
                    state = (status, os.fstat(self._status_file.fileno()).st_mtime_ns)
                    timeout = max(status.timeout, _MIN_HEARTBEAT_TIMEOUT_SECONDS)
                # Counting polls excludes any time for which the whole job was suspended.
                elapsed_seconds = elapsed_seconds + POLL_INTERVAL_SECONDS if state == previous_state else 0
                previous_state = state
                if elapsed_seconds > timeout:
                    self._timed_out_call = status
                    return
        finally:
            self._tree.kill()

    def _read_status(self) -> tuple[CallStatus | None, str]:
        """Return the status of the latest call, if there is one, and faulthandler's traceback."""
        status_fd = self._status_file.fileno()
        content = os.pread(status_fd, os.fstat(status_fd).st_size, 0)  # the file offset is shared with the worker
        header, _, stack_trace = content.decode(errors="replace").partition("\n")
        try:
            return CallStatus(*json.loads(header)), stack_trace
        except ValueError:  # empty, or being rewritten
            return None, ""

    def _create_exit_error(self) -> Exception:
        exit_description = self._tree.describe_exit()
        status, stack_trace = self._read_status()
        status = self._timed_out_call or status
        if not status or not (status.is_active or self._timed_out_call):
            return ChildProcessError(f"a worker process {exit_description}; repeat the command to resume")
        if self._timed_out_call or (status.timeout and stack_trace.startswith("Timeout")):
            cause = f"no response within the time limit of {status.timeout:g} s"
        else:
            cause = f"its process {exit_description}"
        if not status.is_active:
            cause = f"after the call returned, {cause}"
        return SystemExecutionError(status.system, f"{status.location}: {cause}\n{stack_trace}".strip())


def _build_environment(one_thread: bool) -> dict[str, str]:
    """Return `os.environ`, with defaults for the threading variables that it does not set."""
    # On a busy machine, an OpenMP thread that spins at a barrier takes the CPU from the thread that it waits for.
    defaults = {"OMP_WAIT_POLICY": "PASSIVE"}
    if one_thread and not os.environ.get("OMP_NUM_THREADS"):  # the other two variables would override it
        defaults |= dict.fromkeys(THREAD_COUNT_VARIABLES, "1")
    return {**os.environ} | {name: value for name, value in defaults.items() if not os.environ.get(name)}
