from itertools import count

from policy_setup import ACTION_REPEAT
from stable_baselines3 import PPO

from armlock import Action, Controller, Episode, Observation, to_gymnasium_observation


def start(episode: Episode) -> Controller:
    if not episode.params.get("policy"):
        episode.give_up("There is no policy: run train.py, and pass its file with --param policy=FILE")
    model = PPO.load(episode.params["policy"], device="cpu")
    step_indices = count()
    action = None

    def act(observation: Observation) -> Action:
        nonlocal action
        if next(step_indices) % ACTION_REPEAT == 0:
            action, _ = model.predict(to_gymnasium_observation(episode, observation), deterministic=True)
        return action

    return act
