"""Run a worker under a supervisor process that kills all of its descendants.

    coordinator -> fork server -> supervisor -> worker -> whatever a plugin starts

The supervisor runs no plugin code, so it responds even if the worker is stopped or holds the GIL. It kills the tree
when the worker exits, on SIGTERM, and when the coordinator dies. The worker is a fork of the supervisor.
"""

import ctypes
import os
import resource
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn
from uuid import uuid4

from .fork_server import POLL_INTERVAL_SECONDS, ForkedProcess

_SHUTDOWN_TIMEOUT_SECONDS = 5
_TREE_ID_VARIABLE = "SELDBENCH_PROCESS_TREE"
"""Identifies orphans that no supervisor has adopted: on macOS, or after the supervisor itself was killed."""
_PR_SET_PDEATHSIG = 1
_PR_SET_NAME = 15
_PR_SET_CHILD_SUBREAPER = 36


class ProcessTree:
    """The coordinator's handle on a worker that calls `main(inherited_fd)`, with piped stdin and stdout."""

    def __init__(
        self, main: Callable[[int], object], directory: Path, environment: Mapping[str, str], inherited_fd: int
    ) -> None:
        self._tree_id = f"seld-{uuid4().hex[:10]}"  # a process name has at most 15 characters
        (child_stdin, stdin_fd), (stdout_fd, child_stdout) = os.pipe(), os.pipe()
        self.stdin, self.stdout = os.fdopen(stdin_fd, "wb"), os.fdopen(stdout_fd, "rb")
        try:
            self._supervisor = ForkedProcess(
                partial(_fork_worker, main),
                directory,
                {**environment, _TREE_ID_VARIABLE: self._tree_id},
                (child_stdin, child_stdout, inherited_fd),
            )
        finally:
            os.close(child_stdin)
            os.close(child_stdout)

    def is_running(self) -> bool:
        return self._supervisor.wait(0) is None

    def kill(self) -> None:
        """Return once every process of the tree has been killed."""
        self._supervisor.send_signal(signal.SIGTERM)
        self._supervisor.send_signal(signal.SIGCONT)
        status = self._supervisor.wait(_SHUTDOWN_TIMEOUT_SECONDS)
        if status is None:
            _kill_processes(self._tree_id, self._supervisor.pid)
            self._supervisor.send_signal(signal.SIGKILL)
            self._supervisor.wait()
        elif status < 0:
            _kill_processes(self._tree_id)

    def describe_exit(self) -> str:
        status = self._supervisor.wait()
        assert status is not None
        return f"was killed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"


def _fork_worker(main: Callable[[int], object], server_pid: int, inherited_fd: int) -> None:
    """Call `main` in a fork. The calling process becomes its supervisor."""
    tree_name = ctypes.create_string_buffer(os.environ[_TREE_ID_VARIABLE].encode())
    _set_process_option(_PR_SET_NAME, ctypes.addressof(tree_name))  # only `exec` would reveal the variable to others
    _set_process_option(_PR_SET_CHILD_SUBREAPER, 1)
    supervisor_signals = {signal.SIGTERM, signal.SIGALRM}
    signal.pthread_sigmask(signal.SIG_BLOCK, supervisor_signals)  # until their handlers are installed
    if worker_pid := os.fork():
        _supervise_worker(worker_pid, server_pid, supervisor_signals)
    os.setpgid(0, 0)  # a plugin that signals its own process group must not reach the supervisor
    _set_process_option(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, supervisor_signals)
    main(inherited_fd)


def _supervise_worker(worker_pid: int, server_pid: int, blocked_signals: set[signal.Signals]) -> NoReturn:
    def handle_signal(signal_number: int, _frame: object) -> None:
        # The fork server exits with the coordinator.
        if signal_number == signal.SIGTERM or os.getppid() != server_pid:
            with suppress(ProcessLookupError):
                os.kill(worker_pid, signal.SIGKILL)

    for signal_number in blocked_signals:
        signal.signal(signal_number, handle_signal)
    signal.setitimer(signal.ITIMER_REAL, POLL_INTERVAL_SECONDS, POLL_INTERVAL_SECONDS)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, blocked_signals)
    while (exited := os.wait())[0] != worker_pid:
        pass  # an adopted orphan
    signal.pthread_sigmask(signal.SIG_BLOCK, blocked_signals)
    with suppress(ChildProcessError):
        if sys.platform == "linux":
            os.waitpid(-1, os.WNOHANG)  # raises if there is no descendant, which saves the scan
        _kill_processes(os.environ[_TREE_ID_VARIABLE], os.getpid())
        while True:
            os.wait()
    _exit_with_status(os.waitstatus_to_exitcode(exited[1]))


def _exit_with_status(status: int) -> NoReturn:
    """Exit as the worker did. A negative `status` is a signal number."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # keeps the worker's core dump
        if status != -signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-status})
        signal.raise_signal(-status)
    os._exit(status)


def _kill_processes(tree_id: str, supervisor_pid: int | None = None) -> None:
    """Kill the descendants of `supervisor_pid` and all processes with `tree_id`, except the calling process."""
    import psutil

    killed: set[psutil.Process] = set()
    while True:  # a process can fork between the scan and the signal
        processes = set()
        if supervisor_pid:
            with suppress(psutil.Error):
                processes.update(psutil.Process(supervisor_pid).children(recursive=True))
        for pid in set(psutil.pids()) - {os.getpid()}:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.name() == tree_id or process.environ().get(_TREE_ID_VARIABLE) == tree_id:
                    processes.add(process)
        if processes <= killed:
            return
        for process in processes - killed:
            with suppress(psutil.Error):
                process.kill()
        killed |= processes


def _set_process_option(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))
