import numpy as np
import onnxruntime

from armlock import Action, Controller, Episode, Observation


def start(episode: Episode) -> Controller:
    if not episode.params.get("policy"):
        episode.give_up("There is no policy: run write_model.py, and pass its file with --param policy=FILE")
    options = onnxruntime.SessionOptions()
    # More threads would spin on the episode's CPU limit.
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(episode.params["policy"], options)

    def act(observation: Observation) -> Action:
        inputs = np.concatenate([episode.goal.joints, observation.position, observation.velocity], dtype=np.float32)
        action: Action = session.run(["action"], {"observation": inputs[np.newaxis]})[0][0]
        return action

    return act
