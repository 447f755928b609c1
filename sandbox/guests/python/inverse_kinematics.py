"""`armlock.solve_ik`. It is the algorithm of sandbox/sdk/solve_ik.ts, and the two are tested on the same vectors."""

import math
import random
from typing import Any, NamedTuple

from .armlock import IkSolution, Scratch, Vector
from .equality_constraints import EqualityConstraints, find_equality_constraints, solve_damped_least_squares
from .values import numpy

MAX_ATTEMPTS = 24
MAX_ITERATIONS = 60
MAX_PATH_SEGMENTS = 8
# A short path is checked for collisions at about this spacing, and so in fewer segments [rad].
PATH_RESOLUTION = 0.02
# An iteration moves no joint by more than MAX_STEP, and the solver has converged when none moves by MIN_STEP [rad].
MAX_STEP = 0.4
MIN_STEP = 1e-5
# Solutions keep this distance from each joint limit, where MuJoCo's soft constraint becomes active [rad].
LIMIT_MARGIN = 1e-3
# One radian of orientation error has the weight of this position error [m].
ORIENTATION_WEIGHT = 0.05


class ChainJoint(NamedTuple):
    joint_index: int
    id: int
    is_slide: bool
    moves_tool: bool
    low: float
    high: float


class ToolChain(NamedTuple):
    joints: list[ChainJoint]
    equalities: EqualityConstraints | None


# An axis in the frame of the tool's body, and the direction in the world frame that it should have.
AxisConstraint = tuple[Vector, Vector]


def solve(
    scratch: Scratch,
    target: Vector,
    start: Vector,
    tolerance: float,
    angle_tolerance: float,
    directions: dict[str, Vector],
    orientation: Vector,
    state: Any,
) -> IkSolution:
    start, target = numpy.array(start, float), numpy.array(target, float)
    chain = _get_tool_chain(scratch)
    constraints = _build_axis_constraints(scratch, directions, orientation)
    best_solution, best_cost = IkSolution(), math.inf
    for attempt in range(MAX_ATTEMPTS):
        position = start.copy()
        for joint in chain.joints:
            low, high = (joint.low, joint.high) if math.isfinite(joint.low) else (-math.pi, math.pi)
            clipped = min(max(start[joint.joint_index], joint.low), joint.high)
            position[joint.joint_index] = low + (high - low) * random.random() if attempt else clipped
        if chain.equalities:
            chain.equalities.project(position)
        if constraints:
            _minimize_pose_error(scratch, chain, position, target, constraints, tolerance / 10, state)
        residual = _minimize_pose_error(scratch, chain, position, target, [], tolerance / 10, state)
        misalignment = _compute_misalignment(scratch, constraints, orientation is not None)
        solved = residual <= tolerance and misalignment <= angle_tolerance
        # From best to worst: collision-free, collision on the path, collision at the end, misaligned, off the target.
        cost: float
        if solved:
            cost = 2 if scratch.collides(position, state) else _has_path_collision(scratch, start, position, state)
        else:
            cost = 3 + (misalignment if residual <= tolerance else math.pi + residual)
        if attempt == 0 or cost < best_cost:
            best_solution = IkSolution(position=position, residual=residual, misalignment=misalignment, solved=solved)
            best_cost = cost
        if best_cost == 0:
            break
    return best_solution


def _get_tool_chain(scratch: Scratch) -> ToolChain:
    model, robot = scratch.model, scratch.robot
    if not robot.tool:
        raise ValueError("This scene has no tool point to solve for")
    body_ids = [robot.tool.body]
    while body_ids[-1] > 0:
        body_ids.append(model.body_parentid[body_ids[-1]])
    moves_tool = [model.jnt_bodyid[joint.id] in body_ids for joint in robot.joints]
    equalities = find_equality_constraints(scratch)
    if equalities and not any(moves_tool[index] for index in equalities.joint_indices):
        equalities = None
    joints = []
    for index, joint in enumerate(robot.joints):
        actuator = next((actuator for actuator in robot.actuators if actuator.joint == index), None)
        if not (actuator and moves_tool[index]) and not (equalities and index in equalities.joint_indices):
            continue
        low, high = (-math.inf, math.inf) if joint.range is None else joint.range
        if actuator and actuator.kind == "position" and actuator.range is not None:
            setpoints = actuator.range / actuator.gear
            low, high = max(low, min(setpoints)), min(high, max(setpoints))
        is_slide = joint.kind == "slide"
        joints.append(ChainJoint(index, joint.id, is_slide, moves_tool[index], low + LIMIT_MARGIN, high - LIMIT_MARGIN))
    return ToolChain(joints, equalities)


def _build_axis_constraints(
    scratch: Scratch, directions: dict[str, Vector], orientation: Vector
) -> list[AxisConstraint]:
    constraints = []
    for key, direction in directions.items():
        if direction is None:
            continue
        if orientation is not None:
            raise ValueError(f'"orientation" determines "{key}", so pass only one of them')
        axis = getattr(scratch.robot.tool, key, None)
        if axis is None:
            raise ValueError(f'Cannot constrain "{key}": the scene\'s tool has no "{key}" axis')
        constraints.append((axis, _normalize(key, direction, 3)))
    if orientation is None:
        return constraints
    tool_frame, target_frame = numpy.zeros((2, 3, 3))
    tool_orientation = getattr(scratch.robot.tool, "orientation", numpy.array([1.0, 0, 0, 0]))
    scratch.mujoco.mju_quat2Mat(tool_frame.ravel(), tool_orientation)
    scratch.mujoco.mju_quat2Mat(target_frame.ravel(), _normalize("orientation", orientation, 4))
    return list(zip(tool_frame.T, target_frame.T))


def _normalize(name: str, values: Vector, size: int) -> Vector:
    vector = numpy.array(values, float)
    if vector.shape != (size,) or not numpy.linalg.norm(vector) > 0:
        raise ValueError(f'"{name}" must be {size} numbers that are not all zero')
    return vector / numpy.linalg.norm(vector)


def _get_world_axes(scratch: Scratch, constraints: list[AxisConstraint]) -> list[Vector]:
    assert scratch.robot.tool
    rotation = scratch.data.xmat[scratch.robot.tool.body].reshape(3, 3)
    return [rotation @ axis for axis, _ in constraints]


def _compute_misalignment(scratch: Scratch, constraints: list[AxisConstraint], is_full_pose: bool) -> float:
    cosines = [axis @ direction for axis, (_, direction) in zip(_get_world_axes(scratch, constraints), constraints)]
    cosine = (sum(cosines) - 1) / 2 if is_full_pose else min(cosines, default=1)
    return math.acos(min(max(cosine, -1), 1))


def _minimize_pose_error(
    scratch: Scratch,
    chain: ToolChain,
    position: Vector,
    target: Vector,
    constraints: list[AxisConstraint],
    tolerance: float,
    state: Any,
) -> float:
    """Updates `position` by damped least squares, and returns the norm of the remaining error [m]."""
    joints, equalities = chain
    indices = [joint.joint_index for joint in joints]
    lows, highs = numpy.array([joint.low for joint in joints]), numpy.array([joint.high for joint in joints])
    is_slide = numpy.array([joint.is_slide for joint in joints], bool)[:, None]
    moves_tool = numpy.array([joint.moves_tool for joint in joints], bool)[:, None]
    joint_ids = [joint.id for joint in joints]
    iteration, step_size = 0, math.inf
    while True:
        violation = equalities.compute_residual(position) if equalities else numpy.zeros(0)
        tool = scratch.tool_at(position, state)
        axes = _get_world_axes(scratch, constraints)
        axis_errors = [ORIENTATION_WEIGHT * (direction - axis) for axis, (_, direction) in zip(axes, constraints)]
        error = numpy.concatenate([target - tool, *axis_errors, -violation])
        error_norm = float(numpy.linalg.norm(error))
        if error_norm <= tolerance or step_size < MIN_STEP or iteration == MAX_ITERATIONS:
            return error_norm

        joint_axes = scratch.data.xaxis[joint_ids] * moves_tool
        blocks = [numpy.where(is_slide, joint_axes, numpy.cross(joint_axes, tool - scratch.data.xanchor[joint_ids]))]
        blocks += [numpy.cross(joint_axes * ~is_slide, ORIENTATION_WEIGHT * axis) for axis in axes]
        if equalities:
            blocks.append([equalities.compute_jacobian_column(position, violation, index) for index in indices])
        columns = numpy.hstack(blocks)
        # A joint at a limit is excluded from this iteration if the gradient points out of its range.
        columns[position[indices] == numpy.where(columns @ error > 0, highs, lows)] = 0
        step = solve_damped_least_squares(columns, error, error_norm)
        step_size = numpy.abs(step).max(initial=0)
        position[indices] = numpy.clip(position[indices] + MAX_STEP / max(step_size, MAX_STEP) * step, lows, highs)
        iteration += 1


def _has_path_collision(scratch: Scratch, start: Vector, end: Vector, state: Any) -> bool:
    segment_count = min(MAX_PATH_SEGMENTS, math.ceil(numpy.abs(end - start).max(initial=0) / PATH_RESOLUTION))
    return any(scratch.collides(start + (end - start) * i / segment_count, state) for i in range(1, segment_count))
