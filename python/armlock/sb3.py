"""Lets Stable-Baselines3, which has its own vector interface, train on `armlock.make_vec`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from ._environments import ArmlockVectorEnv, make_vec
from ._runs import StrPath


def make_vec_env(scene: StrPath, num_envs: int = 1, **options: Any) -> VecMonitor:
    """Returns a `VecEnv` that logs returns and the success rate. `options` are those of `armlock.make_vec`."""
    return VecMonitor(_VecEnvAdapter(make_vec(scene, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options)))


class _VecEnvAdapter(VecEnv):
    def __init__(self, envs: ArmlockVectorEnv) -> None:
        self._envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> VecEnvObs:
        scenarios = [options.get("scenario") for options in self._options]
        observations, _ = self._envs.reset(seed=self._seeds, options={"scenario": scenarios})
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminations, truncations, batch_info = self._envs.step(self._actions)
        dones = terminations | truncations
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for index in np.flatnonzero(dones):
            infos[index] = {
                **{key: batch_info["final_info"][key][index] for key in ("outcome", "reason", "is_success")},
                "terminal_observation": batch_info["final_obs"][index],
                "TimeLimit.truncated": bool(truncations[index]),
            }
        return observations, rewards, dones, infos

    def close(self) -> None:
        self._envs.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self._envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError(f"Cannot set {attr_name}: the environments are in other processes")

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        raise NotImplementedError(f"Cannot call {method_name}: the environments are in other processes")

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
