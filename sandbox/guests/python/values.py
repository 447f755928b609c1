"""Converts between the JSON of the protocol and the values that a plugin sees."""

import math
import re
from numbers import Integral, Real
from typing import Any

from .armlock import Record

numpy: Any
try:
    import numpy
except ModuleNotFoundError:
    numpy = None


_WORD_START = re.compile(r"(?<=[a-z0-9])[A-Z]")


def to_snake_case(name: str) -> str:
    return _WORD_START.sub(lambda capital: "_" + capital[0].lower(), name)


def from_json(value: Any, record_type: type[Record] = Record) -> Any:
    """Returns a copy in which objects are records, and lists of numbers are vectors."""
    if isinstance(value, dict):
        return record_type(**{to_snake_case(key): from_json(item) for key, item in value.items()})
    if not isinstance(value, list):
        return value
    if numpy and value and all(type(item) in (int, float) for item in value):
        return numpy.array(value, float)
    items = [from_json(item) for item in value]
    is_matrix = numpy and items and all(isinstance(i, numpy.ndarray) and i.shape == items[0].shape for i in items)
    return numpy.array(items) if is_matrix else items


def to_json(value: Any) -> Any:
    """As in JavaScript, a number that is not finite becomes null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Record):
        value = vars(value)
    if isinstance(value, dict):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [to_json(item) for item in value]
    if isinstance(value, Real) and not isinstance(value, Integral):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, (str, int)):
        return value
    raise TypeError(f"Cannot serialize a {type(value).__name__}: use numbers, text, lists, arrays and dictionaries")
