"""The main loop of a worker process."""

import faulthandler
import json
import os
import pickle
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from threading import Thread
from time import sleep
from typing import Any, NoReturn

from threadpoolctl import ThreadpoolController

from .worker_context import WorkerContext
from .worker_protocol import CallStatus, MessageType, receive_message, send_message

_HEARTBEAT_INTERVAL_SECONDS = 1


def serve_tasks(status_fd: int) -> NoReturn:
    """Execute the tasks that arrive on standard input, until the coordinator closes it."""
    input_pipe = os.fdopen(os.dup(0), "rb")
    output_pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # a plugin's output must not corrupt the messages
    sys.stdout = sys.stderr
    _apply_thread_counts()
    faulthandler.enable(status_fd, all_threads=False)
    status_file = _StatusFile(status_fd)
    Thread(target=status_file.send_heartbeats, daemon=True).start()

    def send_request(request: Any) -> Any:
        send_message(output_pipe, (MessageType.REQUEST, request))
        return pickle.loads(receive_message(input_pipe))

    with (
        WorkerContext(send_request, status_file.monitor_call).install_as_current(),
        suppress(EOFError, BrokenPipeError),
    ):
        while True:
            pickled_task = receive_message(input_pipe)
            try:
                send_message(output_pipe, (MessageType.RESULT, pickle.loads(pickled_task)()))
            except Exception as error:
                error.add_note(traceback.format_exc())
                send_message(output_pipe, (MessageType.ERROR, error))
    os._exit(0)  # without waiting for a plugin's threads


def _apply_thread_counts() -> None:
    """Give the libraries that the fork server has loaded the number of threads that they would have started with."""
    for library in ThreadpoolController().lib_controllers:
        value = os.environ.get(f"{library.internal_api.upper()}_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
        thread_count = value.partition(",")[0]
        library.set_num_threads((thread_count.isdecimal() and int(thread_count)) or os.process_cpu_count())


class _StatusFile:
    """Holds a `CallStatus` and, after a crash or a timeout, the traceback from faulthandler."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._sequence_numbers = count()

    def send_heartbeats(self) -> None:
        while True:
            sleep(_HEARTBEAT_INTERVAL_SECONDS)
            os.utime(self._fd)

    @contextmanager
    def monitor_call(self, system: str, location: str, timeout: float | None) -> Iterator[None]:
        status = CallStatus(system, location, timeout, next(self._sequence_numbers), is_active=True)
        self._write_status(status)
        if timeout:  # for the traceback; the coordinator enforces `timeout` even if a plugin cancels this timer
            faulthandler.dump_traceback_later(timeout, file=self._fd, exit=True)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            self._write_status(status._replace(is_active=False))

    def _write_status(self, status: CallStatus) -> None:
        os.ftruncate(self._fd, 0)
        os.lseek(self._fd, 0, os.SEEK_SET)
        os.write(self._fd, json.dumps(status).encode() + b"\n")
