"""The library's failures, as exceptions."""

from __future__ import annotations

from typing import NoReturn


class Error(Exception):
    """Any failure of the library."""


class ArgumentError(Error, ValueError):
    """A bad operand, attribute, option or manifest. Nothing was enqueued."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device is out of memory."""


class BuildError(Error):
    """No kernel builds, accepts the call and passes its check. The message says why."""


class NotTunedError(Error):
    """The mode is "strict", and the cache has no winner for the call."""


# By the values of hone_status.
_CLASSES: dict[int, type[Error]] = {
    1: ArgumentError,
    2: OutOfMemoryError,
    4: BuildError,
    5: NotTunedError,
    6: BuildError,
    9: ArgumentError,
}


def fail(status: int, message: bytes) -> NoReturn:
    raise _CLASSES.get(status, Error)(message.decode(errors="replace"))
