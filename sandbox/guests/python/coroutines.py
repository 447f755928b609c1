"""Lets a plugin's functions be `async`."""

from functools import cache
from types import CoroutineType
from typing import Any


def await_result(value: Any) -> Any:
    """Returns `value`, or its result if it is a coroutine."""
    return _get_event_loop().run_until_complete(value) if isinstance(value, CoroutineType) else value


@cache
def _get_event_loop() -> Any:
    # Importing asyncio takes longer than most episodes do.
    import asyncio

    return asyncio.new_event_loop()
