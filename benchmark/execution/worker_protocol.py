"""The messages and the status file through which the coordinator and a worker process communicate."""

import pickle
from collections.abc import Callable
from enum import Enum, auto
from typing import IO, Any, NamedTuple

import cloudpickle


class MessageType(Enum):
    """The first item of each message from a worker."""

    RESULT = auto()
    ERROR = auto()
    REQUEST = auto()


class CallStatus(NamedTuple):
    """A worker's latest `monitor_system_call`. As JSON, it is the first line of the status file."""

    system: str
    location: str
    timeout: float | None
    sequence_number: int
    is_active: bool


def run_task(
    exchange_messages: Callable[[Any], tuple[MessageType, Any]],
    task: object,
    handle_request: Callable[[Any], Any] | None,
) -> Any:
    """Send `task` to a worker, and respond to its requests until it returns. Without a handler, respond with None."""
    message_type, value = exchange_messages(task)
    while message_type is MessageType.REQUEST:
        message_type, value = exchange_messages(handle_request(value) if handle_request else None)
    if message_type is MessageType.ERROR:
        raise value
    return value


def send_message(pipe: IO[bytes], message: Any) -> None:
    """Write `message` as a pickled byte string, so that a failure to serialize it writes nothing."""
    pickle.dump(cloudpickle.dumps(message), pipe)
    pipe.flush()


def receive_message(pipe: IO[bytes]) -> bytes:
    """Return the next message, still pickled. Raise EOFError if the sender has exited."""
    try:
        message: bytes = pickle.load(pipe)
    except pickle.UnpicklingError:
        raise EOFError from None
    return message
