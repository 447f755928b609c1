"""What training and the plugin must agree on. A saved policy refers to `ErrorFeatures` by this module's name."""

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

# The policy acts at 25 Hz, on a scene that is controlled at 200 Hz.
ACTION_REPEAT = 8


class ErrorFeatures(BaseFeaturesExtractor):
    """The joint errors, the same at a scale that resolves the task's tolerance, and the joint velocities."""

    def __init__(self, observation_space: spaces.Dict) -> None:
        super().__init__(observation_space, features_dim=3 * spaces.flatdim(observation_space["position"]))

    def forward(self, observations: dict[str, torch.Tensor]) -> torch.Tensor:
        error = observations["goal"] - observations["position"]
        return torch.cat([2 * error, torch.tanh(8 * error), observations["velocity"]], dim=1)
