"""The exercise. Replace each `raise` with your own code, then run `armlock check` on this directory.

Angles are in radians, speeds in rad/s and torques in N·m. `print` output is shown with a failed check.
A Vector is a NumPy array where NumPy is installed, and otherwise a list. You may return either.
"""

from armlock import Controller, Episode, Observation, Vector


def torque(error: float, speed: float) -> float:
    """Part 1: one joint's torque. `error` is the goal angle minus the measured angle.

    Use PD control: 8 N·m towards the goal for each radian of error, and 3 N·m against the motion for each rad/s.
    Clip the result to the motor's limit of ±8 N·m.
    """
    raise NotImplementedError("Not written yet")


def tip_position(shoulder: float, elbow: float) -> Vector:
    """Part 2: forward kinematics, the tip's [x, y] in metres. The upper arm is 1 m long and the forearm 0.8 m.

    The shoulder is at the origin, and its angle is measured anticlockwise from the x axis.
    The elbow's angle is measured anticlockwise from the upper arm.
    """
    raise NotImplementedError("Not written yet")


def estimate(previous: Vector, torques: Vector, reading: Vector, gain: float) -> Vector:
    """Part 3, optional: a state estimate that filters a noisy reading.

    A state is [q1, q2, v1, v2]: the shoulder's and the elbow's angles, then their speeds. `torques` have acted for the
    0.005 s since `previous`.

    Predict: solve these two equations for the accelerations a1 and a2, and advance `previous` by 0.005 s.
      (0.6942 + 0.32 cos q2) a1 + (0.0885 + 0.16 cos q2) a2 = torques[0] - 0.1 v1 + 0.16 sin q2 (2 v1 v2 + v2²)
      (0.0885 + 0.16 cos q2) a1 +  0.0885                a2 = torques[1] - 0.1 v2 - 0.16 sin q2 v1²
    Correct: move each of the four predicted numbers towards `reading`, by the fraction `gain` of the difference.
    """
    raise NotImplementedError("Not written yet")


def forward(weights: Vector, inputs: Vector) -> Vector:
    """Part 4, optional: the 2 outputs of a network with 4 inputs and 16 hidden units.

    Hidden unit j has its 4 weights from weights[5 j], and then its bias. With s its weighted sum plus its bias, its
    value is s / √(1 + s²). Output k has its 16 weights from weights[80 + 17 k], and then its bias. It is linear.
    """
    raise NotImplementedError("Not written yet")


def gradient(weights: Vector, inputs: Vector, target: Vector) -> Vector:
    """Part 5, optional: the derivative of ½ Σ (output - target)² with respect to each of the 114 weights, in order."""
    raise NotImplementedError("Not written yet")


# This part is done. Armlock calls `start` once per episode, and the function that it returns every 0.005 s.
def start(episode: Episode) -> Controller:
    goal, gain = episode.goal.joints, episode.params.get("gain")
    state = torques = None

    def compute_action(observation: Observation) -> Vector:
        nonlocal state, torques
        reading = to_vector([*observation.position, *observation.velocity])
        state = reading if state is None or gain is None else to_vector(estimate(state, torques, reading, gain))
        q1, q2, v1, v2 = state
        torques = to_vector([torque(goal[0] - q1, v1), torque(goal[1] - q2, v2)])
        x, y = tip_position(q1, q2)
        episode.record("tip_x", x)
        episode.record("tip_y", y)
        return torques

    return compute_action


try:
    from numpy import array as to_vector
except ModuleNotFoundError:
    to_vector = list  # type: ignore[assignment]
