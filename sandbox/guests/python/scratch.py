"""`episode.scratch()`, on the interpreter's own `mujoco` package."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from .armlock import Robot, Scratch, Vector
from .connection import Connection
from .values import numpy

ARENA_BYTES = 1 << 20


@cache
def _load_nominal_model(connection: Connection) -> Any:
    """Compiles the scene's MJCF, because MuJoCo's binary format opens only in the version that wrote it."""
    index, payload = connection.ask_core("mjcf")
    import mujoco

    files = {}
    for path, size in index["sizes"]:
        files[path], payload = payload[:size], payload[size:]
    text = files.pop(index["main"]).decode("utf-8-sig")
    # A dictionary of assets is keyed by base name, so it cannot hold two files that differ only in their directories.
    with mujoco.MjVfs() as file_system:
        for path, content in files.items():
            file_system[path] = bytes(content)
        spec = mujoco.MjSpec.from_string(text, vfs=file_system)
        spec.memory = ARENA_BYTES
        spec.compiler.discardvisual = index["edits"]["discardsVisualGeoms"]
        if "actuators" in index["edits"]:
            _replace_actuators(spec, index["edits"]["actuators"])
        return spec.compile(vfs=file_system)


def _replace_actuators(spec: Any, replacement: dict[str, Any]) -> None:
    """Applies an `ActuatorReplacement` of core/physics/replace_actuators.ts."""
    import mujoco

    for key in spec.keys:
        key.ctrl, key.act = [], []
    for actuator in [spec.actuators[actuator_id] for actuator_id in replacement["removedActuatorIds"]]:
        spec.delete(actuator)
    for added in replacement["addedActuators"]:
        spec.joints[added["jointId"]].name = added["jointName"]
        actuator = spec.add_actuator(
            name=added["name"],
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            target=added["jointName"],
            dyntype=mujoco.mjtDyn.mjDYN_NONE,
            gaintype=mujoco.mjtGain.mjGAIN_FIXED,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE if added["bias"][1] else mujoco.mjtBias.mjBIAS_NONE,
            ctrllimited=added["controlRange"] is not None,
            ctrlrange=added["controlRange"] or [0, 0],
            forcelimited=added["forceRange"] is not None,
            forcerange=added["forceRange"] or [0, 0],
            actlimited=False,
            inheritrange=0,
            gear=[1, 0, 0, 0, 0, 0],
            damping=added["damping"],
            armature=added["armature"],
        )
        actuator.gainprm[:3], actuator.biasprm[:3] = [added["gain"], 0, 0], added["bias"]
    if replacement["needsImplicitIntegrator"]:
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST


def open_scratch(connection: Connection, robot: Robot) -> Scratch:
    return create_scratch(copy.copy(_load_nominal_model(connection)), robot)


def _list_spatial_fields(model: Any, data: Any, robot: Robot) -> list[tuple[str | None, str, Vector]]:
    """Returns each array of the base and the ball joints: the joint's name or None, the key, and a view of `data`."""
    fields: list[tuple[str | None, str, Vector]] = []
    if robot.base:
        joint = data.joint(model.body_jntadr[robot.base.body])
        views = [joint.qpos[:3], joint.qpos[3:], joint.qvel[:3], joint.qvel[3:]]
        keys = ["position", "orientation", "velocity", "angular_velocity"]
        fields += [(None, key, view) for key, view in zip(keys, views)]
    for ball in robot.ball_joints or []:
        joint = data.joint(ball.id)
        fields += [(ball.name, "orientation", joint.qpos), (ball.name, "angular_velocity", joint.qvel)]
    return fields


def _get_entry(source: Any, key: str) -> Any:
    """`source` is a record, a dictionary or None."""
    return source.get(key) if isinstance(source, dict) else getattr(source, key, None)


def create_scratch(model: Any, robot: Robot) -> Scratch:
    import mujoco

    data = mujoco.MjData(model)
    joint_ids = [joint.id for joint in robot.joints]
    base_joint_ids = [model.body_jntadr[robot.base.body]] if robot.base else []
    all_joint_ids = [*base_joint_ids, *joint_ids, *(joint.id for joint in robot.ball_joints or [])]
    qpos_addresses, dof_addresses = model.jnt_qposadr[joint_ids], model.jnt_dofadr[joint_ids]
    full_dof_addresses = [dof for joint_id in all_joint_ids for dof in numpy.flatnonzero(model.dof_jntid == joint_id)]
    spatial_fields = _list_spatial_fields(model, data, robot)
    is_fixed = model.body_weldid == 0
    is_robot = ~is_fixed & numpy.isin(model.body_rootid, model.body_rootid[model.jnt_bodyid[all_joint_ids]])
    # With `actuatorgravcomp`, MuJoCo adds gravity compensation to the actuator force instead of the passive force.
    is_compensated = model.jnt_actgravcomp[model.dof_jntid] != 0

    @contextmanager
    def apply_spatial_state(state: Any) -> Iterator[None]:
        saved_values = [view.copy() for _, _, view in spatial_fields]
        try:
            for name, key, view in spatial_fields:
                group = _get_entry(state, "base" if name is None else "ball_joints")
                values = _get_entry(group if name is None else _get_entry(group, name), key)
                if values is not None:
                    view[:] = values
            yield
        finally:
            for (_, _, view), values in zip(spatial_fields, saved_values):
                view[:] = values

    def run_stages(position: Vector, state: Any, *stages: Any) -> None:
        data.qpos[qpos_addresses] = position
        if state is not None and spatial_fields:
            with apply_spatial_state(state):
                return run_stages(position, None, *stages)
        for stage in stages:
            stage(model, data)

    def tool_at(position: Vector, state: Any = None) -> Vector:
        if not robot.tool:
            raise ValueError("This scene has no tool point")
        run_stages(position, state, mujoco.mj_kinematics)
        return data.xpos[robot.tool.body] + data.xmat[robot.tool.body].reshape(3, 3) @ robot.tool.offset

    def joint_anchors(position: Vector, state: Any = None) -> Vector:
        run_stages(position, state, mujoco.mj_kinematics)
        return data.xanchor[joint_ids]

    def collides(position: Vector, state: Any = None) -> bool:
        run_stages(position, state, mujoco.mj_kinematics, mujoco.mj_collision)
        pairs = model.geom_bodyid[data.contact.geom[data.contact.exclude != 1]]
        return bool((is_robot[pairs].any(axis=1) & (is_robot | is_fixed)[pairs].all(axis=1)).any())

    def compute_mass_matrix(dofs: Vector, position: Vector, state: Any = None) -> Vector:
        run_stages(position, state, mujoco.mj_fwdPosition)
        columns = numpy.zeros((len(dofs), model.nv))
        for column, unit in zip(columns, numpy.eye(model.nv)[dofs]):
            mujoco.mj_mulM(model, data, column, unit)
        return columns[:, dofs]

    def compute_bias_forces(dofs: Vector, position: Vector, velocity: Vector = 0, state: Any = None) -> Vector:
        data.qvel[dof_addresses] = velocity
        run_stages(position, state, mujoco.mj_fwdPosition, mujoco.mj_fwdVelocity)
        return (data.qfrc_bias - data.qfrc_passive - is_compensated * data.qfrc_gravcomp)[dofs]

    return Scratch(
        mujoco=mujoco,
        model=model,
        data=data,
        robot=robot,
        tool_at=tool_at,
        joint_anchors=joint_anchors,
        collides=collides,
        mass_matrix=partial(compute_mass_matrix, dof_addresses),
        bias_forces=partial(compute_bias_forces, dof_addresses),
        full_mass_matrix=partial(compute_mass_matrix, full_dof_addresses),
        full_bias_forces=partial(compute_bias_forces, full_dof_addresses),
    )
