"""Trains PPO on the two-link scene, and saves the policy for the plugin in this directory."""

import argparse

import torch
from policy_setup import ACTION_REPEAT, ErrorFeatures
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from armlock.sb3 import make_vec_env


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--out", default="policy.zip", help="the file to write")
    parser.add_argument("--steps", type=int, default=300_000, help="the number of actions to train on")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the network and of the scenarios")
    arguments = parser.parse_args()

    # The network is so small that more threads would only slow it down.
    torch.set_num_threads(1)
    envs = make_vec_env("two-link", num_envs=64, action_repeat=ACTION_REPEAT)
    model = PPO(
        "MultiInputPolicy",
        # Normalized observations would need their statistics in the plugin too, so only rewards are normalized.
        VecNormalize(envs, norm_obs=False, gamma=0.97),
        n_steps=64,
        batch_size=512,
        gamma=0.97,
        gae_lambda=0.9,
        learning_rate=1e-3,
        policy_kwargs={"features_extractor_class": ErrorFeatures, "log_std_init": -1},
        seed=arguments.seed,
        device="cpu",
        verbose=1,
    )
    model.learn(arguments.steps, log_interval=10)
    model.save(arguments.out)
    envs.close()


if __name__ == "__main__":
    main()
