"""The reach-joints task with PD in plain Python, with no sandbox and no records. Prints the number of control steps.

The model's first joints must have one motor each. Any others must start at 0, and are not evaluated.

Usage: reach_joints.py numpy|gymnasium|batch|bare MODEL.mjb SCENARIOS SHARD_INDEX SHARD_COUNT
"""

import json
import sys

import mujoco
import numpy as np

MAX_STEPS = 1200
DWELL_STEPS = 100
TYPICAL_EPISODE_STEPS = 520


def compute_torques(goal, position, velocity):
    return np.clip(8 * (goal - position) - 3 * velocity, -8, 8)


def reset_episode(model, data, scenario):
    mujoco.mj_resetData(model, data)
    data.qpos[:] = scenario["start"]
    return np.array(scenario["goal"]["joints"][: model.nu])


def get_joint_views(model, data):
    return data.qpos[: model.nu], data.qvel[: model.nu]


def evaluate_state(position, velocity, goal, dwell_count):
    """Return the updated count of consecutive accepted steps, and whether the episode has terminated."""
    speed = np.abs(velocity).max()
    dwell_count = dwell_count + 1 if np.abs(position - goal).max() <= 0.03 and speed <= 0.03 else 0
    return dwell_count, dwell_count >= DWELL_STEPS or speed > 3 or np.abs(position).max() > 2.6


def run_numpy(model, scenarios):
    data = mujoco.MjData(model)
    position, velocity = get_joint_views(model, data)
    step_count = 0
    for scenario in scenarios:
        goal = reset_episode(model, data, scenario)
        dwell_count = 0
        for _ in range(MAX_STEPS):
            data.ctrl[:] = compute_torques(goal, position, velocity)
            mujoco.mj_step(model, data)
            step_count += 1
            dwell_count, is_done = evaluate_state(position, velocity, goal, dwell_count)
            if is_done:
                break
    return step_count


def run_gymnasium(model, scenarios):
    import gymnasium

    joint_count = model.nu

    class ReachJointsEnv(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2 * joint_count,), np.float64)
        action_space = gymnasium.spaces.Box(-8, 8, (joint_count,), np.float64)
        data = mujoco.MjData(model)
        joint_state = get_joint_views(model, data)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.goal = reset_episode(model, self.data, options)
            self.dwell_count = 0
            return np.concatenate(self.joint_state), {"goal": self.goal}

        def step(self, action):
            self.data.ctrl[:] = action
            mujoco.mj_step(model, self.data)
            self.dwell_count, is_done = evaluate_state(*self.joint_state, self.goal, self.dwell_count)
            return np.concatenate(self.joint_state), 0.0, bool(is_done), False, {}

    env = gymnasium.wrappers.TimeLimit(ReachJointsEnv(), MAX_STEPS)
    step_count = 0
    for scenario in scenarios:
        observation, info = env.reset(options=scenario)
        goal = info["goal"]
        terminated = truncated = False
        while not (terminated or truncated):
            action = compute_torques(goal, observation[:joint_count], observation[joint_count:])
            observation, _, terminated, truncated, _ = env.step(action)
            step_count += 1
    return step_count


def run_batch(model, scenarios):
    """Step all scenarios in one single-threaded mujoco.batch.Batch, with a vectorised controller and evaluation."""
    from mujoco.batch import Batch

    batch = Batch(model, nsim=len(scenarios), nthread=1)
    qpos, qvel, ctrl = batch.bind("qpos")[:, : model.nu], batch.bind("qvel")[:, : model.nu], batch.bind("ctrl")
    qpos[:] = [scenario["start"][: model.nu] for scenario in scenarios]
    goals = np.array([scenario["goal"]["joints"][: model.nu] for scenario in scenarios])
    dwell_counts = np.zeros(len(scenarios), int)
    active_ids = np.arange(len(scenarios))
    step_count = 0
    for _ in range(MAX_STEPS):
        ctrl[:] = compute_torques(goals, qpos, qvel)
        batch.step(active_ids)
        step_count += active_ids.size
        speeds = np.abs(qvel).max(axis=1)
        is_accepted = (np.abs(qpos - goals).max(axis=1) <= 0.03) & (speeds <= 0.03)
        dwell_counts = np.where(is_accepted, dwell_counts + 1, 0)
        is_done = (dwell_counts >= DWELL_STEPS) | (speeds > 3) | (np.abs(qpos).max(axis=1) > 2.6)
        active_ids = active_ids[~is_done[active_ids]]
        if active_ids.size == 0:
            break
    return step_count


def run_bare(model, scenarios):
    """Call native mj_step with no controller and no task evaluation, for the typical length of an episode."""
    data = mujoco.MjData(model)
    for scenario in scenarios:
        reset_episode(model, data, scenario)
        mujoco.mj_step(model, data, TYPICAL_EPISODE_STEPS)
    return TYPICAL_EPISODE_STEPS * len(scenarios)


if __name__ == "__main__":
    variant, model_path, scenarios_path, shard_index, shard_count = sys.argv[1:]
    with open(scenarios_path) as file:
        shard = json.load(file)[int(shard_index) :: int(shard_count)]
    run_scenarios = {"numpy": run_numpy, "gymnasium": run_gymnasium, "batch": run_batch, "bare": run_bare}[variant]
    print(run_scenarios(mujoco.MjModel.from_binary_path(model_path), shard))
