"""Start processes as forks of one server, which has imported NumPy, pandas and the worker's code once.

The server has none of the coordinator's threads, plugin modules or GPU state. It serves all commands of its
coordinator, and exits with it. This module imports only the standard library.
"""

import atexit
import gc
import importlib
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import traceback
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock, active_count
from typing import NoReturn
from warnings import catch_warnings

CAN_PRELOAD = sys.platform == "linux"
"""On macOS, the system frameworks that the libraries load do not survive a fork. Each child is a new interpreter."""
POLL_INTERVAL_SECONDS = 0.2
THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_START_UP_PREFIXES = (
    "PYTHON",
    "LD_",
    "DYLD_",
    "MALLOC",
    "LANG",
    "LC_",
    "TZ",
    "NPY_",
    "OPENBLAS_CORE",
    "ARROW_",
    "NUMBA_",
)
"""Of the environment variables that a fork cannot change, because the interpreter or a library has read them."""
_PRELOADED_MODULES = (
    ".worker_main",
    ".processes",
    ".replay",
    ".training_tasks",
    "..experiment_builder",
    "scipy.signal",
)
_MAX_FD_COUNT = 16

_servers: dict[object, _ForkServer] = {}
_servers_lock = Lock()


class ForkedProcess:
    """A child of the server that calls `main` in a new session.

    Args:
        main: A picklable function. Its arguments are the server's pid, and the child's numbers of its further fds.
        directory: The working directory.
        environment: All environment variables.
        inherited_fds: Its standard input and output, then those for `main`. It shares the caller's standard error.
    """

    def __init__(
        self, main: Callable[..., object], directory: Path, environment: Mapping[str, str], inherited_fds: Sequence[int]
    ) -> None:
        self._status_fd, write_fd = os.pipe()
        weakref.finalize(self, os.close, self._status_fd)
        self._lock = Lock()
        self._returncode: int | None = None
        try:
            with TemporaryFile() as request_file:
                pickle.dump((pickle.dumps(main), directory.absolute(), dict(environment)), request_file)
                request_file.seek(0)
                stdin_fd, stdout_fd, *other_fds = inherited_fds
                _get_server().send_fds([write_fd, request_file.fileno(), stdin_fd, stdout_fd, 2, *other_fds])
        finally:
            os.close(write_fd)
        if not (line := _read_line(self._status_fd)):
            raise ChildProcessError("the process that starts the workers has exited; repeat the command to resume")
        self.pid = int(line)

    def wait(self, timeout: float | None = None) -> int | None:
        """Return the exit status, which is negative for a signal, or None if it still runs after `timeout` seconds."""
        if _wait_until_readable(self._status_fd, timeout):
            with self._lock:
                if self._returncode is None:
                    self._returncode = int(_read_line(self._status_fd) or -signal.SIGKILL)  # empty if the server died
        return self._returncode

    def send_signal(self, signal_number: int) -> None:
        if self.wait(0) is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal_number)


class _ForkServer:
    """The coordinator's handle on a server: a new interpreter or, with `is_fork`, a fork of this one."""

    def __init__(self, is_fork: bool = False) -> None:
        self._coordinator_pid = os.getpid()
        self._socket, server_socket = socket.socketpair()
        with server_socket, open(os.devnull, "wb") as null_file:  # noqa: PTH123 - a device
            standard_fds = (server_socket.fileno(), null_file.fileno())
            self._pid = self._fork_interpreter(standard_fds) if is_fork else self._spawn_interpreter(standard_fds)
        atexit.register(self._close)

    def is_running(self) -> bool:
        return not _wait_until_readable(self._socket.fileno(), 0)  # the server never writes

    def send_fds(self, fds: Sequence[int]) -> None:
        socket.send_fds(self._socket, [b"\0"], fds)

    def _spawn_interpreter(self, standard_fds: Sequence[int]) -> int:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve_forks; serve_forks({os.getpid()})"],
            stdin=standard_fds[0],
            stdout=standard_fds[1],
            env={**os.environ, **dict.fromkeys(THREAD_COUNT_VARIABLES, "1")},  # no threads, which a fork would lose
            start_new_session=True,  # a signal to the coordinator's process group must not reach it
        )
        return self._process.pid

    def _fork_interpreter(self, standard_fds: Sequence[int]) -> int:
        sys.stdout.flush()
        if not (pid := os.fork()):
            with _exit_after_block():
                os.setsid()
                self._socket.close()
                _move_to_standard_fds(standard_fds)
                sys.argv[1:] = []  # a plugin may parse them
                serve_forks(self._coordinator_pid)
        return pid

    def _close(self) -> None:
        if os.getpid() == self._coordinator_pid:  # a fork of the coordinator inherits the exit handlers
            with self._socket, suppress(OSError):
                if self.is_running():
                    os.kill(self._pid, signal.SIGKILL)
                os.waitpid(self._pid, 0)


def fork_server_from_command() -> None:
    """Import the worker's modules and fork the server, so that a command and its workers import them only once.

    It has no effect unless this interpreter is new. The first worker then starts a server.
    """
    if CAN_PRELOAD and "numpy" not in sys.modules and active_count() == 1:
        _import_worker_modules()
        with catch_warnings(action="ignore", category=DeprecationWarning):  # native thread pools handle a fork
            _servers[_get_server_key()] = _ForkServer(is_fork=True)


def _get_server() -> _ForkServer:
    key = _get_server_key()
    with _servers_lock:
        if key not in _servers or not _servers[key].is_running():
            _servers[key] = _ForkServer()
        return _servers[key]


def _get_server_key() -> object:
    """Return the state of this process that a fork inherits from its server."""
    variables = frozenset(item for item in os.environ.items() if item[0].startswith(_START_UP_PREFIXES))
    cores = frozenset(os.sched_getaffinity(0)) if sys.platform == "linux" else None
    return os.getpid(), variables, cores


def _import_worker_modules() -> None:
    gc.disable()  # the imports create many objects and little garbage
    for name in _PRELOADED_MODULES:
        importlib.import_module(name, __package__)
    gc.freeze()
    gc.enable()


def serve_forks(coordinator_pid: int) -> NoReturn:
    """In the server, fork for each message on standard input. Write each child's pid and exit status to its pipe."""
    if CAN_PRELOAD:
        _import_worker_modules()
    os.dup2(1, 2)  # the coordinator's standard error may be a pipe whose reader waits for its end
    connection = socket.socket(fileno=os.dup(0))
    server_pid = os.getpid()
    status_fds: dict[int, int] = {}

    def report_exits(*_: object) -> None:
        with suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                _write_number(status_fds[child[0]], os.waitstatus_to_exitcode(child[1]))
                os.close(status_fds.pop(child[0]))

    # Unlike the end of a socket, the parent pid also changes when a fork of the coordinator survives it.
    while os.getppid() == coordinator_pid:
        if not _wait_until_readable(connection.fileno(), POLL_INTERVAL_SECONDS):
            continue
        message, fds, _, _ = socket.recv_fds(connection, 1, _MAX_FD_COUNT)
        if not message:
            break
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # until `status_fds` has the new child
        if not (pid := os.fork()):
            with _exit_after_block():
                for fd in (connection.detach(), fds[0], *status_fds.values()):
                    os.close(fd)
                _run_child(server_pid, *fds[1:])
        status_fds[pid] = fds[0]
        _write_number(fds[0], pid)
        for fd in fds[1:]:
            os.close(fd)
        signal.signal(signal.SIGCHLD, report_exits)
        os.kill(server_pid, signal.SIGCHLD)  # for the exits in between
    os._exit(0)


def _run_child(server_pid: int, request_fd: int, *fds: int) -> None:
    os.setsid()
    _move_to_standard_fds(fds[:3])
    with os.fdopen(request_fd, "rb") as request_file:
        pickled_main, directory, environment = pickle.load(request_file)
    os.chdir(directory)
    arguments = (server_pid, *fds[3:])
    if not CAN_PRELOAD:
        code = f"import pickle; pickle.loads({pickled_main!r})(*{arguments})"
        for fd in fds[3:]:
            os.set_inheritable(fd, True)
        os.execve(sys.executable, [sys.executable, "-P", "-c", code], environment)
    os.environ.clear()
    os.environ.update(environment)
    importlib.invalidate_caches()
    pickle.loads(pickled_main)(*arguments)


def _move_to_standard_fds(fds: Sequence[int]) -> None:
    for standard_fd, fd in enumerate(fds):
        os.dup2(fd, standard_fd)
        os.close(fd)


@contextmanager
def _exit_after_block() -> Iterator[None]:
    """In a fork, never return to the code of the parent process."""
    try:
        yield
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _read_line(fd: int) -> bytes:
    with open(fd, "rb", buffering=0, closefd=False) as pipe:
        return pipe.readline()


def _write_number(fd: int, number: int) -> None:
    with suppress(BrokenPipeError):
        os.write(fd, b"%d\n" % number)


def _wait_until_readable(fd: int, timeout: float | None) -> bool:
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    return bool(poller.poll(None if timeout is None else timeout * 1000))
