from armlock import Action, Controller, Episode, Observation


def start(episode: Episode) -> Controller:
    """Armlock calls this once per episode. Declare any state that persists between steps in this function."""
    kp, kd = episode.params["kp"], episode.params["kd"]

    def compute_action(observation: Observation) -> Action:
        """Map the observation of one control step [rad, rad/s] to one torque for each joint [N·m]."""
        joints = zip(episode.goal.joints, observation.position, observation.velocity)
        return [kp * (target - angle) - kd * velocity for target, angle, velocity in joints]

    return compute_action
