"""The SO-101 tasks with `ik` and `pick-place` in plain Python, with no sandbox and no records.

Prints the number of control steps, and the number of successes on stderr.

Usage: so101.py reach|cube MODEL.mjb SCENARIOS SHARD_INDEX SHARD_COUNT
"""

import json
import math
import sys

import mujoco
import numpy as np

DT = 0.005
SPEED = 2
OPEN, CLOSED = 0.8, -0.17
CLEARANCE = 0.04
DOWN = np.array([0.0, 0.0, -1.0])
ORIENTATION_WEIGHT = 0.05


class UnreachableTargetError(Exception):
    pass


class Planner:
    """A port of solveIk and holdingAction, on a private MjData."""

    def __init__(self, model):
        self.model = model
        self.data = mujoco.MjData(model)
        self.site = self.data.site("gripperframe")
        self.low = np.maximum(model.jnt_range[:5, 0], model.actuator_ctrlrange[:5, 0]) + 1e-3
        self.high = np.minimum(model.jnt_range[:5, 1], model.actuator_ctrlrange[:5, 1]) - 1e-3
        self.linear_jacobian = np.zeros((3, model.nv))
        self.angular_jacobian = np.zeros((3, model.nv))
        self.on_arm = model.body_rootid[model.geom_bodyid] == model.body("base").id
        self.fixed = model.body_weldid[model.geom_bodyid] == 0
        self.random = np.random.default_rng(0)

    def set_pose(self, position):
        self.data.qpos[:6] = position
        mujoco.mj_kinematics(self.model, self.data)

    def get_tool_axes(self):
        """Return the fingers' approach direction and opening direction in the world frame."""
        return self.site.xmat.reshape(3, 3).T[::2]

    def minimize_pose_error(self, position, target, directions=None):
        step_size = math.inf
        for iteration in range(61):
            self.set_pose(position)
            error = target - self.site.xpos
            if directions is not None:
                error = np.concatenate([error, ORIENTATION_WEIGHT * (directions - self.get_tool_axes()).ravel()])
            error_norm = np.linalg.norm(error)
            if error_norm <= 5e-5 or step_size < 1e-5 or iteration == 60:
                return error_norm
            mujoco.mj_comPos(self.model, self.data)
            mujoco.mj_jacSite(self.model, self.data, self.linear_jacobian, self.angular_jacobian, self.site.id)
            jacobian = self.linear_jacobian[:, :5]
            if directions is not None:
                skew_matrices = [
                    np.array([[0, z, -y], [-z, 0, x], [y, -x, 0]])
                    for x, y, z in ORIENTATION_WEIGHT * self.get_tool_axes()
                ]
                jacobian = np.vstack([jacobian, *(matrix @ self.angular_jacobian[:, :5] for matrix in skew_matrices)])
            jacobian = jacobian * (position[:5] != np.where(error @ jacobian > 0, self.high, self.low))
            step = np.linalg.solve(jacobian.T @ jacobian + (0.1 * error_norm**2 + 1e-9) * np.eye(5), error @ jacobian)
            step_size = np.abs(step).max()
            position[:5] = np.clip(position[:5] + step * 0.4 / max(step_size, 0.4), self.low, self.high)

    def has_collision(self, position):
        self.set_pose(position)
        mujoco.mj_collision(self.model, self.data)
        if self.data.ncon == 0:
            return False
        on_arm, fixed = self.on_arm[self.data.contact.geom], self.fixed[self.data.contact.geom]
        return (on_arm.any(axis=1) & (on_arm | fixed).all(axis=1)).any()

    def solve_ik(self, target, start, directions=None):
        best, best_cost = None, 3
        for attempt in range(24):
            position = start.copy()
            initial_guess = np.clip(start[:5], self.low, self.high)
            position[:5] = self.random.uniform(self.low, self.high) if attempt else initial_guess
            if directions is not None:
                self.minimize_pose_error(position, target, directions)
            if self.minimize_pose_error(position, target) > 5e-4:
                continue
            if directions is not None and (self.get_tool_axes() * directions).sum(axis=1).min() < math.cos(0.3):
                continue
            path = (start + (position - start) * sample / 8 for sample in range(1, 8))
            cost = 2 if self.has_collision(position) else 1 if any(map(self.has_collision, path)) else 0
            if cost == 0:
                return position
            if cost < best_cost:
                best, best_cost = position, cost
        if best is None:
            raise UnreachableTargetError
        return best

    def compute_holding_action(self, position):
        self.data.qpos[:6] = position
        mujoco.mj_fwdPosition(self.model, self.data)
        mujoco.mj_fwdVelocity(self.model, self.data)
        bias_forces = self.data.qfrc_bias[:6] - self.data.qfrc_passive[:6]
        return np.clip(position + bias_forces / self.model.actuator_gainprm[:, 0], *self.model.actuator_ctrlrange.T)


def generate_reach_actions(planner, data, goal):
    start = data.qpos.copy()
    position = planner.solve_ik(np.array(goal["point"]), start)
    start_action, end_action = planner.compute_holding_action(start), planner.compute_holding_action(position)
    duration = np.abs(position - start).max() / SPEED
    while data.time < duration:
        yield start_action + (1 - math.cos(math.pi * data.time / duration)) / 2 * (end_action - start_action)
    while True:
        yield end_action


def generate_cube_actions(planner, data, goal):
    center, half_size = np.array(goal["region"]["center"]), np.array(goal["region"]["halfSize"])
    pose = data.qpos[:6].copy()
    action = planner.compute_holding_action(pose)
    base = planner.data.xanchor[0].copy()
    cube = data.joint("cube").qpos

    def solve_pose(x, y, z, yaw, start):
        return planner.solve_ik(np.array([x, y, z]), start, np.array([DOWN, [math.cos(yaw), math.sin(yaw), 0]]))

    def move_to(to, gripper_action):
        nonlocal pose, action
        start_action, end_action = action, planner.compute_holding_action(to)
        end_action[5] = gripper_action
        step_count = math.ceil(max(0.25, np.abs(to - pose).max() / SPEED) / DT)
        for step in range(1, step_count + 1):
            action = start_action + (1 - math.cos(math.pi * step / step_count)) / 2 * (end_action - start_action)
            yield action
        pose = to

    while True:
        if (np.abs(cube[:3] - center) <= half_size).all():
            yield action
            continue
        x, y, z, qw, qx, qy, qz = cube
        object_yaw = math.atan2(2 * (qx * qy + qw * qz), 1 - 2 * (qy * qy + qz * qz))
        yaw = object_yaw + round((math.atan2(y - base[1], x - base[0]) - object_yaw) / (math.pi / 2)) * math.pi / 2
        above_object = solve_pose(x, y, z + CLEARANCE, yaw, pose)
        at_object = solve_pose(x, y, z, yaw, above_object)
        for to, gripper_action in [
            (above_object, OPEN),
            (at_object, OPEN),
            (at_object, CLOSED),
            (above_object, CLOSED),
        ]:
            yield from move_to(to, gripper_action)
        if cube[2] < z + CLEARANCE / 2:
            continue
        height = max(center[2], min(z, center[2] + half_size[2])) + 0.004
        region_yaw = math.atan2(center[1] - base[1], center[0] - base[0])
        above_region = solve_pose(center[0], center[1], height + CLEARANCE, region_yaw, pose)
        in_region = solve_pose(center[0], center[1], height, region_yaw, above_region)
        for to, gripper_action in [
            (above_region, CLOSED),
            (in_region, CLOSED),
            (in_region, OPEN),
            (above_region, OPEN),
        ]:
            yield from move_to(to, gripper_action)


def evaluate_reach(model, data, goal):
    point, tool = np.array(goal["point"]), data.site("gripperframe").xpos
    while True:
        yield np.linalg.norm(tool - point) <= 0.012


def evaluate_cube(model, data, goal):
    center, half_size = np.array(goal["region"]["center"]), np.array(goal["region"]["halfSize"])
    position, velocity = data.joint("cube").qpos[:3], data.joint("cube").qvel
    cube = model.geom("cube").id
    on_arm = model.body_rootid[model.geom_bodyid] == model.body("base").id
    on_gripper = on_arm & (model.geom_bodyid >= model.body("gripper").id)
    min_height, carry_step_count, lifted = math.inf, 0, False

    def find_contact_geoms():
        mujoco.mj_collision(model, data)
        pairs = data.contact.geom
        return pairs[:, ::-1][pairs == cube]

    while True:
        min_height = min(min_height, position[2])
        raised = position[2] - min_height >= 0.01
        outside = np.abs(position - center) > half_size
        carry_step_count = (
            carry_step_count + 1
            if not lifted and raised and (geoms := find_contact_geoms()).size and on_gripper[geoms].all()
            else 0
        )
        if carry_step_count >= 10:
            lifted = True
        elif lifted and not raised and outside[:2].any() and not on_arm[find_contact_geoms()].all():
            lifted = False
        yield (
            lifted
            and not outside.any()
            and np.linalg.norm(velocity[:3]) <= 0.005
            and np.linalg.norm(velocity[3:]) <= 0.1
            and not on_arm[find_contact_geoms()].any()
        )


def run_scenarios(model, scenarios, controller, evaluator, dwell_steps, max_steps):
    data, planner = mujoco.MjData(model), Planner(model)
    step_count = success_count = 0
    for scenario in scenarios:
        mujoco.mj_resetData(model, data)
        for name, object_pose in scenario.get("objects", {}).items():
            half_yaw = object_pose.get("yaw", 0) / 2
            data.joint(name).qpos = [*object_pose["position"], math.cos(half_yaw), 0, 0, math.sin(half_yaw)]
        actions, evaluations = controller(planner, data, scenario["goal"]), evaluator(model, data, scenario["goal"])
        dwell_count = 0
        try:
            for _ in range(max_steps):
                data.ctrl[:] = next(actions)
                mujoco.mj_step(model, data)
                mujoco.mj_kinematics(model, data)
                step_count += 1
                dwell_count = dwell_count + 1 if next(evaluations) else 0
                if dwell_count >= dwell_steps:
                    success_count += 1
                    break
        except UnreachableTargetError:
            pass
    print(f"{success_count} of {len(scenarios)} succeeded", file=sys.stderr)
    return step_count


if __name__ == "__main__":
    variant, model_path, scenarios_path, shard_index, shard_count = sys.argv[1:]
    with open(scenarios_path) as file:
        shard = json.load(file)[int(shard_index) :: int(shard_count)]
    task = {
        "reach": (generate_reach_actions, evaluate_reach, 50, 2000),
        "cube": (generate_cube_actions, evaluate_cube, 100, 6000),
    }[variant]
    print(run_scenarios(mujoco.MjModel.from_binary_path(model_path), shard, *task))
