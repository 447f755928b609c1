import json
from urllib.request import urlopen

from armlock import Action, Controller, Episode, Observation


def start(episode: Episode) -> Controller:
    def act(observation: Observation) -> Action:
        vectors = {"goal": episode.goal.joints, "position": observation.position, "velocity": observation.velocity}
        body = json.dumps({name: list(vector) for name, vector in vectors.items()})
        with urlopen(f"http://{episode.params['server']}/", body.encode()) as response:
            action: list[float] = json.load(response)
        return action

    return act
