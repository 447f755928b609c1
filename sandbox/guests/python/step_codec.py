"""Converts between the numbers of a step frame and a plugin's observations and actions. This runs for every step."""

import reprlib
from collections.abc import Callable
from numbers import Real
from typing import Any

from .armlock import Observation, Record
from .values import to_snake_case


class InvalidActionError(Exception):
    pass


def create_observation_reader(fields: list[dict[str, Any]], offset: int) -> Callable[[Any], Observation]:
    """Returns a function of a row of numbers, an array or a list, in which the observation starts at index `offset`."""
    indices: list[int | slice] = []
    for field in fields:
        size = field.get("size")
        indices.append(offset if size is None else slice(offset, offset + size))
        offset += 1 if size is None else size
    time_index, position_index, velocity_index = indices[:3]
    optional_fields = [(_convert_path(field["path"]), index) for field, index in zip(fields[3:], indices[3:])]

    def read_observation(row: Any) -> Observation:
        observation = Observation(
            time=float(row[time_index]), position=row[position_index], velocity=row[velocity_index]
        )
        for path, index in optional_fields:
            _set_field(vars(observation), path, row[index])
        return observation

    return read_observation


def _convert_path(path: list[str]) -> list[str]:
    """Converts the keys to snake case, except the name of an object, a joint or a sensor."""
    return [key if i == 1 and path[0] != "base" else to_snake_case(key) for i, key in enumerate(path)]


def _set_field(parent: dict[str, Any], path: list[str], value: Any) -> None:
    """`path` is `tool`; `base` and an attribute; a group and a name; or a group, a name and an attribute."""
    if path[0] == "base":
        parent = vars(parent.setdefault("base", Record()))
    elif len(path) > 1:
        parent = parent.setdefault(path[0], {})
    if len(path) > 2:
        parent = vars(parent.setdefault(path[1], Record()))
    parent[path[-1]] = value


def validate_action(action: Any, actuator_count: int) -> list[float]:
    """Returns the action's numbers, or raises InvalidActionError for a wrong shape. The core validates the values."""
    elements = action.tolist() if hasattr(action, "tolist") else action
    if not isinstance(elements, (list, tuple)):
        advice = f"return {actuator_count} numbers, one for each actuator"
        raise InvalidActionError(f"The action is {reprlib.repr(action)}: {advice}")
    for index, element in enumerate(elements):
        if type(element) is not float and (type(element) is bool or not isinstance(element, Real)):
            raise InvalidActionError(f"Element {index} of the action is {reprlib.repr(element)}, not a number")
    if len(elements) != actuator_count:
        raise InvalidActionError(
            f"The action has {len(elements)} numbers, but the robot has {actuator_count} actuators"
        )
    return [float(element) for element in elements]
