"""The plugin contract in Python, for `from armlock import Episode, Observation`.

It is the TypeScript contract with snake_case names. Units are metres, radians and seconds. A `Vector` is a NumPy array
where NumPy is installed, and otherwise a list.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

Vector = Any


class Record(SimpleNamespace):
    """Named values: `goal.joints`, or `goal["joints"]`."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


class BodyState(Record):
    # In the world frame [m].
    position: Vector
    # A quaternion w, x, y, z.
    orientation: Vector
    # In the world frame [m/s].
    velocity: Vector
    # In the body's own frame [rad/s].
    angular_velocity: Vector


class Observation(Record):
    """Readings, with the scenario's bias, noise and delay. Later steps do not change it."""

    time: float
    position: Vector
    velocity: Vector
    # The rest are None unless the scene declares them.
    tool: Vector = None
    # The robot's root body, if it has a free joint.
    base: BodyState | None = None
    # By name. Each has an `orientation` and an `angular_velocity`.
    ball_joints: dict[str, Record] | None = None
    objects: dict[str, BodyState] | None = None
    sensors: dict[str, Vector] | None = None
    task: dict[str, Vector] | None = None


class Goal(Record):
    """`reach-joints` has `joints`, `reach-point` has `point`, and `place-object` has `object`, `region` and `lift`.

    `reach-pose` has `point`, `orientation` and `angle_tolerance`. `track` has `space`, `path` and `interpolation`.
    """

    kind: str
    joints: Vector
    point: Vector
    tolerance: float
    speed_tolerance: float | None = None
    dwell: float


class Robot(Record):
    # Each has a `name`, `id`, `kind` and `range`.
    joints: list[Record]
    # Each has a `name`, `kind`, `range`, `joint`, `gear` and `stiffness`. A motor on a site of the base has a `wrench`.
    actuators: list[Record]
    # "torque", "position", "other" or "mixed".
    actions: str
    # The `name` and the id, `body`, of the root body, if it has a free joint.
    base: Record | None = None
    # Each has a `name` and an `id`.
    ball_joints: list[Record] | None = None
    tool: Record | None = None
    gripper: Record | None = None
    speed_limits: Vector = None


class Scratch(Record):
    """A private copy of the nominal model. Each function overwrites the joints' state in `data`.

    Each function has the optional last parameter `state`: an observation, whose `base` and `ball_joints` apply to that
    call only. The default is the model's reference pose, at rest.
    """

    mujoco: Any
    model: Any
    data: Any
    robot: Robot
    # (position) -> the tool point in the world frame [m].
    tool_at: Callable[..., Vector]
    # (position) -> the position of each joint in the world frame [m].
    joint_anchors: Callable[..., Vector]
    # (position) -> whether the robot touches itself or anything fixed.
    collides: Callable[..., bool]
    # (position) -> the joint-space inertia [kg·m²].
    mass_matrix: Callable[..., Vector]
    # (position, velocity=0) -> the torques that cancel gravity, Coriolis and passive forces [N·m].
    bias_forces: Callable[..., Vector]
    # As the two above, for the base's 6 degrees of freedom, then the joints, then 3 for each ball joint.
    full_mass_matrix: Callable[..., Vector]
    full_bias_forces: Callable[..., Vector]


class IkSolution(Record):
    # The joint positions, which are within the joint limits [rad].
    position: Vector
    # The distance from the tool point to the target [m].
    residual: float
    # The angular error of `orientation`, or the larger of those of `pointing` and `opening` [rad].
    misalignment: float
    # Whether `residual` and `misalignment` are within their tolerances.
    solved: bool


def solve_ik(
    scratch: Scratch,
    target: Vector,
    start: Vector,
    *,
    orientation: Vector = None,
    pointing: Vector = None,
    opening: Vector = None,
    tolerance: float = 5e-4,
    angle_tolerance: float = 0.02,
    state: Any = None,
) -> IkSolution:
    """Inverse kinematics: finds joint positions that put the tool point at `target` [m].

    `start` has the current joint positions. `orientation` is a quaternion w, x, y, z for the tool's frame. `pointing`
    and `opening` are instead directions in the world frame for the tool's axes of those names. If the position and the
    orientation cannot both be satisfied, the position has priority. For a floating base, `state` is the observation.
    """
    from .inverse_kinematics import solve

    directions = {"pointing": pointing, "opening": opening}
    return solve(scratch, target, start, tolerance, angle_tolerance, directions, orientation, state)


class ToolCall(Record):
    tool: str
    arguments: dict[str, Any]


class LanguageModel(Record):
    """Each function waits for the model's next valid reply. When there is none, the episode ends."""

    # (system=text, tools=[dictionaries], message=text) starts a conversation.
    begin: Callable[..., ToolCall]
    # Tells the model the result of its last call.
    reply: Callable[[str], ToolCall]
    # (system=text, message=text) sends one request without tools, and returns the reply's text.
    ask: Callable[..., str]


class Episode(Record):
    goal: Goal
    # The numbers of `goal` without its tolerances, as the `goal` entry of a Gymnasium observation has them.
    goal_vector: Vector
    robot: Robot
    # The control period [s].
    dt: float
    time_limit: float
    # The task in natural language, if the scenario has it.
    instruction: str | None = None
    # Whether an agent should give its model `instruction` in place of the goal's coordinates.
    instruction_only: bool = False
    # The manifest's defaults, overridden by --param.
    params: dict[str, Any]
    # What the plugin's `prepare` returned, when its manifest has "prepare": true.
    prepared: Any
    # The visible ones, each with a `center` and a `radius`.
    obstacles: list[Record]
    # Ends the episode as `gave-up`.
    give_up: Callable[[str], NoReturn]
    # Adds a number to this step of the trace.
    record: Callable[[str, float], None]
    # Needs the `mujoco` package.
    scratch: Callable[[], Scratch]
    # None unless the manifest asks for it and the operator gave --llm.
    llm: LanguageModel | None = None


def to_gymnasium_observation(episode: Episode, observation: Observation) -> dict[str, Any]:
    """Returns the dictionary of float64 arrays that the environment of `armlock.make` returns for the same readings."""
    import numpy

    entries: dict[str, Any] = {}

    def add_entries(key: str, value: Any) -> None:
        if isinstance(value, (Record, dict)):
            for name, child in (value if isinstance(value, dict) else vars(value)).items():
                add_entries(f"{key}/{name}", child)
        elif value is not None and (values := numpy.array(value, float, ndmin=1)).size > 0:
            entries[key] = values

    for key, value in {**vars(observation), "goal": episode.goal_vector}.items():
        add_entries(key, value)
    return dict(sorted(entries.items()))


# One finite number for each actuator, in a list, a tuple or an array.
Action = Any
Controller = Callable[[Observation], Action]
