"""Runs one episode of a plugin. The process ends with the episode."""

import os
import re
import struct
from array import array
from collections.abc import Callable
from numbers import Real
from types import ModuleType
from typing import Any, NoReturn

from .armlock import Controller, Episode, Goal, LanguageModel, Robot, ToolCall
from .connection import Connection
from .coroutines import await_result
from .describe_error import describe_error
from .random_state import seed_episode
from .scratch import open_scratch
from .step_codec import InvalidActionError, create_observation_reader, validate_action
from .values import from_json, numpy, to_json

MAX_REASON_LENGTH = 2000
# A step frame as float64 values is the frame header, the round number, the episode id and the observation.
ROUND_INDEX = 1
OBSERVATION_INDEX = 3


class EpisodeRunner:
    def __init__(self, connection: Connection, setup: dict[str, Any], start: dict[str, Any]) -> None:
        self._connection = connection
        self._setup = setup
        self._start = start
        self._working_directory = os.getcwd()
        self._round = 1.0
        # What the plugin has recorded in this step, as [id, name, value].
        self._signals: list[list[Any]] = []

    def run(self, load_plugin: Callable[[], ModuleType], first_payload: bytes) -> NoReturn:
        connection = self._connection
        connection.episode_id = self._start["id"]
        seed_episode(self._start["seed"])
        failure_outcome = "load-failed"
        try:
            start_plugin = getattr(load_plugin(), "start", None)
            if not callable(start_plugin):
                self._end("load-failed", f"{self._setup['program']['entry']} must have `def start(episode)`")
            connection.send_for_episode("stage", stage="start")
            failure_outcome = "crashed"
            controller = await_result(start_plugin(self._create_episode()))
            if not callable(controller):
                self._end("crashed", "start must return the function that maps an observation to an action")
            connection.send_for_episode("stage", stage="control")
            self._run_steps(controller, first_payload)
        except MemoryError:
            # A guest cannot name the outcome `memory-limit`. The core derives it from standard error.
            raise
        except InvalidActionError as error:
            self._end("invalid-action", str(error))
        except BaseException as error:
            self._end(failure_outcome, describe_error(error, self._working_directory))

    def _run_steps(self, controller: Controller, first_payload: bytes) -> NoReturn:
        connection, signals, scene = self._connection, self._signals, self._setup["scene"]
        actuator_count = len(scene["robot"]["actuators"])
        read_observation = create_observation_reader(scene["fields"], OBSERVATION_INDEX)
        array_type, shape, float64 = (numpy.ndarray, (actuator_count,), numpy.dtype(float)) if numpy else [None] * 3
        pack_frame = struct.Struct(f"<II{2 + actuator_count}d").pack
        payload_size, episode_id = 8 * (2 + actuator_count), connection.episode_id
        read_into, write, flush = connection.input.readinto, connection.output.write, connection.output.flush

        # After the first step every frame has the same size and no message, so it is read straight into one buffer.
        frame = array("d", bytes(8) + first_payload)
        copy_row = numpy.frombuffer(frame).copy if numpy else frame.tolist
        while True:
            round_number = self._round = frame[ROUND_INDEX]
            action = controller(read_observation(copy_row()))
            if type(action) is array_type and action.dtype is float64 and action.shape == shape:
                numbers = action.tolist()
            else:
                numbers = validate_action(await_result(action), actuator_count)
            if signals or connection.pending_log:
                self._send_actions([episode_id, *numbers])
            else:
                write(pack_frame(payload_size, 0, round_number, episode_id, *numbers))
                flush()
            if not read_into(frame):
                os._exit(0)

    def _send_actions(self, row: list[float]) -> None:
        self._connection.send({"type": "actions", "signals": self._signals}, array("d", [self._round, *row]).tobytes())
        self._signals.clear()

    def _end(self, outcome: str, reason: str) -> NoReturn:
        """Reports the end of the episode, and waits for the core to stop the process."""
        self._connection.send_for_episode("end", outcome=outcome, reason=reason[:MAX_REASON_LENGTH])
        self._send_actions([])
        while True:
            self._connection.receive()

    def _create_episode(self) -> Episode:
        connection, scene, start = self._connection, self._setup["scene"], self._start

        def give_up(reason: str = "No reason given") -> NoReturn:
            self._end("gave-up", str(reason))

        def record(name: str, value: float) -> None:
            if not _is_signal_name(name):
                raise TypeError(f'record takes a name of up to 40 letters, digits and underscores, not "{name}"')
            if not isinstance(value, Real):
                raise TypeError(f'record takes one number, but "{name}" is of type {type(value).__name__}')
            self._signals.append([connection.episode_id, name, to_json(float(value))])

        return Episode(
            goal=from_json(start["goal"], Goal),
            goal_vector=from_json(start["goalVector"]),
            robot=from_json(scene["robot"], Robot),
            dt=scene["dt"],
            time_limit=start.get("timeLimit", scene["timeLimit"]),
            instruction=start.get("instruction"),
            instruction_only=start.get("instructionOnly", False),
            params=self._setup["params"],
            prepared=self._setup.get("prepared"),
            obstacles=from_json(start["obstacles"]),
            give_up=give_up,
            record=record,
            scratch=lambda: open_scratch(connection, from_json(scene["robot"], Robot)),
            llm=create_language_model(connection) if start.get("llm") else None,
        )


def create_language_model(connection: Connection) -> LanguageModel:
    def ask_model(**request: Any) -> Any:
        return connection.ask_core("llm", to_json(request))[0]

    return LanguageModel(
        begin=lambda **conversation: ToolCall(**ask_model(**conversation)),
        reply=lambda result: ToolCall(**ask_model(result=result)),
        ask=lambda **request: ask_model(ask=request)["text"],
    )


_is_signal_name = re.compile(r"\w{1,40}", re.ASCII).fullmatch
