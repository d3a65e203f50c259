"""Read and decode in a second process, while this one transforms and writes."""

import os
import pickle
import signal
from collections.abc import Iterator
from typing import IO, Any, NoReturn, TypeVar

from memex.errors import describe
from memex.flow.errors import FlowError

T = TypeVar("T")

# Small enough that the pipe holds a whole batch, so that neither side waits for the other.
_BATCH_BYTES = 24 << 10


def read_ahead(items: Iterator[T]) -> Iterator[T]:
    """`items` is run in a fork, so it must not have started and must change nothing."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        os.close(reading)
        _produce(items, writing)
    os.close(writing)
    try:
        with open(reading, "rb") as pipe:
            while batch := _receive(pipe):
                yield from batch
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _receive(pipe: IO[bytes]) -> Any:
    try:
        message = pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        raise FlowError("The process that reads the input has died.") from None
    if isinstance(message, FlowError):
        raise message
    return message


def _produce(items: Iterator[Any], descriptor: int) -> NoReturn:
    """Send batches, and then an empty one or the error."""
    try:
        with open(descriptor, "wb") as pipe:
            batch: list[Any] = []
            size, end = 1, None
            try:
                for item in items:
                    batch.append(item)
                    if len(batch) >= size:
                        size = min(2 * size, size * _BATCH_BYTES // _send(pipe, batch)) or 1
                        batch = []
            except FlowError as error:
                end = FlowError(error.cause, error.remedy, error.place)
            except Exception as error:
                end = FlowError(describe(error))
            if batch:
                _send(pipe, batch)
            _send(pipe, end)
    finally:
        # The files and buffers are the parent's to finish.
        os._exit(0)


def _send(pipe: IO[bytes], message: object) -> int:
    try:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    except RecursionError:
        data = pickle.dumps(FlowError("The data is nested too deeply."))
    pipe.write(data)
    pipe.flush()
    return len(data)
