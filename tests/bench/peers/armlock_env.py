"""The PD controller of reach_joints.py on Armlock's Gymnasium environments. Prints the number of control steps.

Usage: armlock_env.py wasm|native NUM_ENVS EPISODE_COUNT SEED. With one environment, it uses `make`.
"""

import sys

import numpy as np

import armlock


def compute_torques(observation):
    return np.clip(8 * (observation["goal"] - observation["position"]) - 3 * observation["velocity"], -8, 8)


def run_single(env, episode_count, seed):
    step_count = 0
    for index in range(episode_count):
        observation, _ = env.reset(seed=None if index else seed)
        terminated = truncated = False
        while not (terminated or truncated):
            observation, _, terminated, truncated, _ = env.step(compute_torques(observation))
            step_count += 1
    return step_count


def run_vector(envs, episode_count, seed):
    """A step in which an environment is reset automatically does not count."""
    observations, _ = envs.reset(seed=seed)
    step_count = reset_count = 0
    while episode_count > 0:
        observations, _, terminations, truncations, _ = envs.step(compute_torques(observations))
        step_count += envs.num_envs - reset_count
        reset_count = np.count_nonzero(terminations | truncations)
        episode_count -= reset_count
    return step_count


if __name__ == "__main__":
    engine = sys.argv[1]
    num_envs, episode_count, seed = map(int, sys.argv[2:])
    env = (
        armlock.make("two-link", engine=engine)
        if num_envs == 1
        else armlock.make_vec("two-link", num_envs, engine=engine)
    )
    print((run_single if num_envs == 1 else run_vector)(env, episode_count, seed))
    env.close()
