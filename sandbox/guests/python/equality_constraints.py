"""A model's equality constraints, as a function of the joint positions. See sandbox/sdk/equality_constraints.ts."""

from .armlock import Scratch, Vector
from .values import numpy

# A joint is constrained if a displacement of this size changes a residual [rad].
PROBE_DISPLACEMENT = 0.1
FINITE_DIFFERENCE_STEP = 1e-6
MAX_RESIDUAL = 1e-8
MAX_ITERATIONS = 30
# An iteration moves no joint by more than this [rad].
MAX_STEP = 0.4


def solve_damped_least_squares(columns: Vector, error: Vector, error_norm: float) -> Vector:
    """Returns the Levenberg-Marquardt step. Each row of `columns` is one column of the Jacobian."""
    damping = 0.1 * error_norm**2 + 1e-9
    return numpy.linalg.solve(columns @ columns.T + damping * numpy.eye(len(columns)), columns @ error)


class EqualityConstraints:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._qpos_addresses = scratch.model.jnt_qposadr[[joint.id for joint in scratch.robot.joints]]
        reference = scratch.model.qpos0[self._qpos_addresses]
        residuals = self._compute_all_residuals(reference)
        probes = reference + PROBE_DISPLACEMENT * numpy.eye(len(reference))
        is_changed = numpy.array([abs(self._compute_all_residuals(q) - residuals) > MAX_RESIDUAL for q in probes])
        self._rows = numpy.flatnonzero(is_changed.any(axis=0))
        # The indices in `robot.joints` of the joints on which a constraint depends.
        self.joint_indices: list[int] = numpy.flatnonzero(is_changed.any(axis=1)).tolist()

    def compute_residual(self, position: Vector) -> Vector:
        return self._compute_all_residuals(position)[self._rows]

    def compute_jacobian_column(self, position: Vector, residual: Vector, index: int) -> Vector:
        displaced = position.copy()
        displaced[index] += FINITE_DIFFERENCE_STEP
        return (self.compute_residual(displaced) - residual) / FINITE_DIFFERENCE_STEP

    def project(self, position: Vector) -> bool:
        """Updates `position` to satisfy the constraints. Actuated joints move only if the others are not sufficient."""
        actuated_indices = {actuator.joint for actuator in self._scratch.robot.actuators}
        passive_indices = [index for index in self.joint_indices if index not in actuated_indices]
        return any(self._minimize_residual(position, indices) for indices in (passive_indices, self.joint_indices))

    def _minimize_residual(self, position: Vector, indices: list[int]) -> bool:
        for iteration in range(MAX_ITERATIONS + 1):
            residual = self.compute_residual(position)
            norm = float(numpy.linalg.norm(residual))
            if norm <= MAX_RESIDUAL or iteration == MAX_ITERATIONS or not indices:
                break
            columns = numpy.array([self.compute_jacobian_column(position, residual, index) for index in indices])
            step = solve_damped_least_squares(columns, residual, norm)
            position[indices] -= MAX_STEP / max(numpy.abs(step).max(), MAX_STEP) * step
        return norm <= MAX_RESIDUAL

    def _compute_all_residuals(self, position: Vector) -> Vector:
        mujoco, model, data = self._scratch.mujoco, self._scratch.model, self._scratch.data
        data.qpos[self._qpos_addresses] = position
        # Without this, contacts from an earlier pose would be added as constraints.
        data.ncon = 0
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_tendon, mujoco.mj_makeConstraint):
            stage(model, data)
        return data.efc_pos[: data.ne].copy()


def find_equality_constraints(scratch: Scratch) -> EqualityConstraints | None:
    """Returns None if no active equality constraint depends on the robot's joints."""
    if scratch.model.neq == 0 or not scratch.robot.joints:
        return None
    constraints = EqualityConstraints(scratch)
    return constraints if constraints.joint_indices else None
