"""Gymnasium environments. Physics, observations, rewards and outcomes all come from `armlock serve`."""

import dataclasses
import itertools
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Dict
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from armlock_launcher import find_installation

from ._options import format_options
from ._runs import StrPath
from ._server import EnvironmentServer

type Engine = Literal["wasm", "native"]
type Floats = NDArray[np.float64]
type Observations = dict[str, Floats]
type Info = dict[str, Any]

# With fewer environments than this, a process costs more in start-up and memory than it gains in speed.
MIN_ENVS_PER_JOB = 4
# A seed must be exact as a JavaScript number.
SEED_LIMIT = 2**53


class _Layout:
    """The spaces and the row layout that a server describes in its first frame."""

    def __init__(self, server: EnvironmentServer) -> None:
        _, description = server.receive_reply()
        self.engine: Engine = description["engine"]
        self.dt: float = description["dt"]
        self.scenario_names: list[str] = description["scenarios"]
        self.row_width: int = description["rowWidth"]
        entries = sorted(description["keys"], key=lambda entry: entry["key"])
        self.slices = {entry["key"]: slice(entry["offset"], entry["offset"] + entry["size"]) for entry in entries}
        self.observation_space = Dict(
            {entry["key"]: Box(-np.inf, np.inf, (entry["size"],), np.float64) for entry in entries}
        )
        bounds = np.array([each or (-np.inf, np.inf) for each in description["actionRanges"]], np.float32)
        self.action_space = Box(bounds[:, 0], bounds[:, 1])
        self.actuator_count = len(bounds)


class ArmlockEnv(gymnasium.Env[Observations, ArrayLike]):
    """One environment. `make` describes the parameters."""

    def __init__(
        self,
        scene: StrPath,
        *,
        engine: Engine | None = None,
        action_repeat: int = 1,
        secret: str | None = None,
        mjcf: StrPath | None = None,
        render_mode: None = None,
    ) -> None:
        self._server = _start_server(scene, 1, engine, action_repeat, secret, mjcf, render_mode)
        self._layout = layout = _Layout(self._server)
        self.observation_space = layout.observation_space
        self.action_space = layout.action_space
        self.engine = layout.engine
        # The simulated duration of one `step` [s].
        self.dt = layout.dt
        self.scenario_names = layout.scenario_names
        # The current episode's scenario, as a suite would list it. It includes what a plugin cannot see.
        self.scenario: dict[str, Any] | None = None
        self._is_running = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observations, Info]:
        """Samples a scenario, unless `options["scenario"]` is the name of a listed one, or a scenario's dictionary."""
        super().reset(seed=seed)
        self._is_running = False
        self._server.send_request(b"", [_build_reset(0, self.np_random, _get_scenario_option(options))])
        payload, message = self._server.receive_reply()
        self.scenario = scenario = message["started"][0]["scenario"]
        self._is_running = True
        return self._read_observation(np.frombuffer(payload)), _build_reset_info(scenario)

    def step(self, action: ArrayLike) -> tuple[Observations, float, bool, bool, Info]:
        if not self._is_running:
            raise ResetNeeded("No episode is in progress: call reset() before step()")
        action = _validate_actions(action, (self._layout.actuator_count,))
        # If an exception interrupts the exchange, the episode may have ended unnoticed, so it must be reset.
        self._is_running = False
        self._server.send_request(action.tobytes())
        payload, message = self._server.receive_reply()
        row = np.frombuffer(payload)
        if not message:
            self._is_running = True
            return self._read_observation(row), row.item(-1), False, False, {}
        info = _build_final_info(message["ended"][0])
        is_truncated = info["outcome"] == "timeout"
        return self._read_observation(row), row.item(-1), not is_truncated, is_truncated, info

    def close(self) -> None:
        self._server.close()

    def _read_observation(self, row: Floats) -> Observations:
        return {key: row[columns].copy() for key, columns in self._layout.slices.items()}


class ArmlockVectorEnv(VectorEnv[Observations, ArrayLike, NDArray[Any]]):
    """Environments that are divided among `jobs` processes. `make_vec` describes the parameters."""

    def __init__(
        self,
        scene: StrPath,
        num_envs: int = 1,
        *,
        jobs: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        engine: Engine | None = None,
        action_repeat: int = 1,
        secret: str | None = None,
        mjcf: StrPath | None = None,
        render_mode: None = None,
    ) -> None:
        if jobs is None:
            jobs = max(1, min(os.process_cpu_count() or 1, num_envs // MIN_ENVS_PER_JOB))
        if num_envs < 1 or jobs < 1:
            raise ValueError(f"num_envs and jobs must be at least 1, but they are {num_envs} and {jobs}")
        jobs = min(jobs, num_envs)
        self.num_envs = num_envs
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {"render_modes": [], "autoreset_mode": self.autoreset_mode}
        # Each server has the environments from index `start` up to, but not including, `stop`.
        self._shards = [
            (_start_server(scene, stop - start, engine, action_repeat, secret, mjcf, render_mode), start, stop)
            for start, stop in itertools.pairwise(num_envs * job // jobs for job in range(jobs + 1))
        ]
        self._layout, *_ = [_Layout(server) for server, _, _ in self._shards]
        self.single_observation_space = self._layout.observation_space
        self.single_action_space = self._layout.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.engine = self._layout.engine
        self.dt = self._layout.dt
        self.scenario_names = self._layout.scenario_names
        # Each environment's current scenario, as `ArmlockEnv.scenario`.
        self.scenarios: list[dict[str, Any] | None] = [None] * num_envs
        self._generators = [np_random()[0] for _ in range(num_envs)]
        self._rows = np.zeros((num_envs, self._layout.row_width))
        self._ended_indices: list[int] = []

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Info]:
        """Seeds environment i with `seed + i`. `options` may have `scenario`, or a list of them, and `reset_mask`."""
        options = dict(options or {})
        mask = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, but it is {mask.dtype} {mask.shape}")
        if isinstance(seed, (int, np.integer)):
            super().reset(seed=int(seed))
            seed = range(seed, seed + self.num_envs)
        seeds = self._expand_argument("seed", seed)
        scenarios = self._expand_argument("scenario", _get_scenario_option(options))
        indices = np.flatnonzero(mask).tolist()
        for index in indices:
            if seeds[index] is not None:
                self._generators[index] = np_random(int(seeds[index]))[0]
        infos: Info = {}
        self._advance(None, {index: scenarios[index] for index in indices}, infos)
        self._ended_indices = [index for index in self._ended_indices if not mask[index]]
        return self._read_observations(), infos

    def step(self, actions: ArrayLike) -> tuple[Observations, Floats, NDArray[np.bool], NDArray[np.bool], Info]:
        if None in self.scenarios or (self._ended_indices and self.autoreset_mode == AutoresetMode.DISABLED):
            raise ResetNeeded("An environment has no episode in progress: call reset() before step()")
        infos: Info = {}
        actions = _validate_actions(actions, (self.num_envs, self._layout.actuator_count))
        final_infos = self._advance(actions, dict.fromkeys(self._ended_indices), infos)
        rewards = self._rows[:, -1].copy()
        terminations, truncations = np.zeros(self.num_envs, bool), np.zeros(self.num_envs, bool)
        is_same_step = self.autoreset_mode == AutoresetMode.SAME_STEP
        for index, info in final_infos.items():
            (truncations if info["outcome"] == "timeout" else terminations)[index] = True
            if is_same_step:
                info = {"final_obs": self._read_observations(index), "final_info": info}
            self._add_info(infos, info, index)
        if is_same_step and final_infos:
            self._advance(None, dict.fromkeys(final_infos), infos)
        self._ended_indices = [] if is_same_step else list(final_infos)
        return self._read_observations(), rewards, terminations, truncations, infos

    def close_extras(self, **kwargs: Any) -> None:
        # The attribute is missing if the constructor has raised an exception.
        for server, _, _ in getattr(self, "_shards", []):
            server.close()

    def _advance(self, actions: Floats | None, scenarios: dict[int, Any], infos: Info) -> dict[int, Info]:
        """Resets the environments in `scenarios` and steps the others. Returns the info of each episode that ends."""
        # If an exception interrupts the exchange, episodes may have ended unnoticed, so all must be reset.
        current_scenarios, self.scenarios = self.scenarios, [None] * self.num_envs
        for server, start, stop in self._shards:
            resets = [
                _build_reset(index - start, self._generators[index], scenario)
                for index, scenario in scenarios.items()
                if start <= index < stop
            ]
            server.send_request(b"" if actions is None else actions[start:stop].tobytes(), resets)
        final_infos = {}
        for server, start, stop in self._shards:
            payload, message = server.receive_reply()
            self._rows[start:stop] = np.frombuffer(payload).reshape(stop - start, -1)
            for episode in message.get("started", ()):
                current_scenarios[start + episode["slot"]] = episode["scenario"]
                self._add_info(infos, _build_reset_info(episode["scenario"]), start + episode["slot"])
            for episode in message.get("ended", ()):
                final_infos[start + episode["slot"]] = _build_final_info(episode)
        self.scenarios = current_scenarios
        return final_infos

    def _read_observations(self, index: int | slice = slice(None)) -> Observations:
        return {key: self._rows[index, columns].copy() for key, columns in self._layout.slices.items()}

    def _expand_argument(self, name: str, value: Any) -> Sequence[Any]:
        """Returns one value for each environment."""
        if not isinstance(value, (list, tuple, range, np.ndarray)):
            return [value] * self.num_envs
        if len(value) != self.num_envs:
            raise ValueError(f"Expected one {name} for each of {self.num_envs} environments, but got {len(value)}")
        return list(value)


def make(
    scene: StrPath,
    *,
    engine: Engine | None = None,
    action_repeat: int = 1,
    secret: str | None = None,
    mjcf: StrPath | None = None,
) -> ArmlockEnv:
    """Returns a Gymnasium environment on a built-in scene, a scene file or a suite file.

    `engine` defaults to native if this interpreter has the MuJoCo release that it needs, and otherwise to wasm.
    Each action is held for `action_repeat` control steps. `secret` and `mjcf` are the options of `armlock run`.
    """
    kwargs: dict[str, Any] = {
        "scene": scene,
        "engine": engine,
        "action_repeat": action_repeat,
        "secret": secret,
        "mjcf": mjcf,
    }
    env = ArmlockEnv(**kwargs)
    env.spec = _build_spec(kwargs)
    return env


def make_vec(
    scene: StrPath,
    num_envs: int = 1,
    *,
    jobs: int | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    engine: Engine | None = None,
    action_repeat: int = 1,
    secret: str | None = None,
    mjcf: StrPath | None = None,
) -> ArmlockVectorEnv:
    """Returns `num_envs` environments like that of `make`, on `jobs` cores. Results do not depend on `jobs`."""
    kwargs: dict[str, Any] = {
        "scene": scene,
        "engine": engine,
        "action_repeat": action_repeat,
        "secret": secret,
        "mjcf": mjcf,
    }
    envs = ArmlockVectorEnv(num_envs=num_envs, jobs=jobs, autoreset_mode=autoreset_mode, **kwargs)
    envs.spec = _build_spec(kwargs | {"num_envs": num_envs, "jobs": jobs, "autoreset_mode": envs.autoreset_mode.value})
    return envs


def register_scenes() -> None:
    """Registers each built-in scene with Gymnasium, as `armlock/NAME-v0`."""
    for path in sorted(Path(find_installation(), "scenes").glob("*.json")):
        gymnasium.register(
            f"armlock/{path.stem}-v0",
            entry_point="armlock:ArmlockEnv",
            vector_entry_point="armlock:ArmlockVectorEnv",
            kwargs={"scene": path.stem},
        )


def _build_spec(kwargs: dict[str, Any]) -> EnvSpec:
    spec = gymnasium.registry.get(f"armlock/{kwargs['scene']}-v0") or EnvSpec(
        "armlock/custom-v0", "armlock:ArmlockEnv", vector_entry_point="armlock:ArmlockVectorEnv"
    )
    return dataclasses.replace(spec, kwargs=kwargs)


def _start_server(
    scene: StrPath,
    slot_count: int,
    engine: Engine | None,
    action_repeat: int,
    secret: str | None,
    mjcf: StrPath | None,
    render_mode: None,
) -> EnvironmentServer:
    if render_mode is not None:
        # Stable-Baselines3 tries again without a render mode if it gets this type of error.
        raise TypeError(f"Cannot use render_mode={render_mode!r}: to watch a policy, use `armlock report` on a run")
    if not isinstance(action_repeat, (int, np.integer)) or action_repeat < 1:
        raise ValueError(f"action_repeat must be an integer of at least 1, but it is {action_repeat!r}")
    if engine not in (None, "wasm", "native"):
        raise ValueError(f'engine must be "wasm", "native" or None, but it is {engine!r}')
    options = {"slots": slot_count, "engine": engine, "action_repeat": action_repeat, "secret": secret, "mjcf": mjcf}
    return EnvironmentServer([*format_options(options), f"--python={sys.executable}", "--", os.fspath(scene)])


def _validate_actions(actions: ArrayLike, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(actions, np.float64)
    if array.shape != shape:
        raise ValueError(f"Expected an action of shape {shape}, a number for each actuator, but got {array.shape}")
    return array


def _get_scenario_option(options: dict[str, Any] | None) -> Any:
    if unknown_keys := (options or {}).keys() - {"scenario"}:
        raise ValueError(f'Unknown reset options {sorted(unknown_keys)}: use {{"scenario": NAME or DICTIONARY}}')
    return (options or {}).get("scenario")


def _build_reset(slot: int, generator: np.random.Generator, scenario: Any) -> dict[str, Any]:
    request = {"slot": slot, "seed": int(generator.integers(SEED_LIMIT))}
    return request if scenario is None else request | {"scenario": scenario}


def _build_reset_info(scenario: dict[str, Any]) -> Info:
    return {key: scenario[key] for key in ("instruction",) if key in scenario}


def _build_final_info(episode: dict[str, Any]) -> Info:
    """Returns the keys of a receipt, as floats and arrays with NaN for null, so that a vector environment can stack them."""
    return {
        "outcome": episode["outcome"],
        "reason": episode["reason"],
        "is_success": episode["outcome"] == "success",
        "steps": episode["steps"],
        "final": {key: np.array(values, np.float64) for key, values in episode["final"].items()},
        "metrics": {name: np.nan if value is None else float(value) for name, value in episode["metrics"].items()},
    }
