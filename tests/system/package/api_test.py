"""Tests of the installed package. api_test.ts runs them in a temporary working directory."""

import contextlib
import json
import select
import subprocess
import sys
import unittest
import warnings
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import armlock

ROOT = Path(__file__).parents[3]
DISTURBANCES = {"noise": {"position": 0.002, "velocity": 0.005, "action": 0.005}, "delay": 0.005}
# The plugin prints its first observation, so that a test can compare it with the environment's.
PLUGIN = """import json
from armlock import to_gymnasium_observation

def compute_action(observation):
    return 8 * (observation["goal"] - observation["position"]) - 3 * observation["velocity"]

def start(episode):
    def act(observation):
        entries = to_gymnasium_observation(episode, observation)
        if observation.time == 0:
            print(json.dumps({key: values.tolist() for key, values in entries.items()}))
        if episode.goal.kind != "reach-joints":
            episode.give_up("It has printed its observation")
        return compute_action(entries)
    return act
"""


def write_file(name, content):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return name


def compute_action(observation):
    return 8 * (observation["goal"] - observation["position"]) - 3 * observation["velocity"]


def run_episode(env, scenario):
    """Returns the first observation, and the result of each step."""
    first_observation, _ = env.reset(options={"scenario": scenario})
    steps = [env.step(compute_action(first_observation))]
    while not (steps[-1][2] or steps[-1][3]):
        steps.append(env.step(compute_action(steps[-1][0])))
    return first_observation, steps


def assert_plugin_observed(run, receipt, observation):
    printed = json.loads((run.directory / receipt["log"]).read_text())
    assert list(printed.items()) == [(key, values.tolist()) for key, values in observation.items()], printed


class EnvironmentTest(unittest.TestCase):
    def test_check_env_passes_on_every_built_in_scene(self):
        names = [name for name in gymnasium.registry if name.startswith("armlock/")]
        self.assertEqual(len(names), len(list(ROOT.glob("scenes/*.json"))))
        for name in names:
            with self.subTest(name), gymnasium.make(name) as env, warnings.catch_warnings():
                # Any warning is an error, except those that advise normalized spaces.
                warnings.simplefilter("error")
                warnings.filterwarnings("ignore", ".*(symmetric and normalized|infinity)")
                check_env(env.unwrapped)

    def test_make_equals_run_with_noise_and_delay_on_both_engines(self):
        base = {"start": [0.1, 0.2], "goal": {"joints": [0.5, -0.3]}, **DISTURBANCES}
        scenarios = [
            {**base, "name": "reaches"},
            {**base, "name": "biased", "bias": {"position": 0.1}},
            {**base, "name": "obstructed", "obstacles": [{"center": [1.6, 0.6, 0], "radius": 0.1}]},
        ]
        suite = write_file("suite.json", {"scene": "two-link", "secret": "key", "scenarios": scenarios})
        for engine in ("wasm", "native"):
            run = armlock.run(write_file("plugin.py", PLUGIN), suite=suite, engine=engine)
            self.assertEqual([each["outcome"] for each in run.receipts], ["success", "timeout", "collision"])
            env = self.enterContext(armlock.make(suite, engine=engine))
            self.assertEqual(env.engine, engine)
            command = [sys.executable, "-m", "armlock", "trace", run.directory, "--all", f"--out={engine}.npz"]
            if engine == "native":
                self.assertIn(b"pass --engine native", subprocess.run(command, capture_output=True, check=False).stderr)
            subprocess.run([*command, f"--engine={engine}"], check=True)
            dataset = self.enterContext(np.load(f"{engine}.npz"))
            self.assertEqual(dataset["outcomes"].tolist(), ["success", "timeout", "collision"])
            for index, receipt in enumerate(run.receipts):
                first_observation, steps = run_episode(env, receipt["scenario"])
                observations, rewards, terminations, truncations, (*_, info) = zip(*steps, strict=True)
                assert_plugin_observed(run, receipt, first_observation)
                self.assertEqual((info["outcome"], len(steps)), (receipt["outcome"], receipt["steps"]))
                self.assertEqual({key: values.tolist() for key, values in info["final"].items()}, receipt["final"])
                self.assertEqual((terminations[-1], truncations[-1]), (index != 1, index == 1))
                self.assertAlmostEqual(sum(rewards), receipt["metrics"]["return"], 9)
                positions = [each["position"] for each in observations]
                np.testing.assert_equal(run.load_trace(receipt)["observed.position"][1:], positions[:-1])
                mask = dataset["episode_indices"] == index
                np.testing.assert_equal(dataset["next_observations/position"][mask], positions)
                np.testing.assert_equal(dataset["goals"][mask][-1], first_observation["goal"])
                self.assertEqual(tuple(dataset["rewards"][mask]), rewards)
                self.assertEqual(tuple(dataset["truncations"][mask]), truncations)

    def test_a_plugin_gets_the_same_dictionary_for_bases_objects_and_custom_tasks(self):
        expected_keys = {
            "quadrotor": "base/angular_velocity",
            "so101-cube-to-tray": "objects/cube/angular_velocity",
            ROOT / "examples/moving_target": "task/target",
        }
        for scene, key in expected_keys.items():
            with self.subTest(scene), armlock.make(scene, engine="wasm") as env:
                observation, _ = env.reset(seed=1)
                self.assertIn(key, observation)
                suite = write_file("sampled.json", {"scene": str(scene), "scenarios": [env.scenario]})
                run = armlock.run(write_file("plugin.py", PLUGIN), suite=suite)
                assert_plugin_observed(run, run.receipts[0], observation)

    def test_make_vec_equals_a_vector_of_single_environments_in_every_autoreset_mode(self):
        ranges = {"timeLimit": {"min": 0.5, "max": 0.8}, **DISTURBANCES}
        suite = write_file("short.json", {"scene": "two-link", "ranges": ranges})
        singles = [self.enterContext(armlock.make(suite, action_repeat=10)) for _ in range(3)]
        for mode, jobs in zip(AutoresetMode, (2, 1, 1), strict=True):
            expected = SyncVectorEnv([lambda env=env: env for env in singles], autoreset_mode=mode)
            self.addCleanup(expected.close)
            actual = armlock.make_vec(suite, 3, jobs=jobs, autoreset_mode=mode, action_repeat=10)
            with self.subTest(mode), contextlib.closing(actual):
                self.assertEqual(actual.observation_space, expected.observation_space)
                self.assert_results_equal(actual.reset(seed=5), expected.reset(seed=5))
                counts = np.zeros(2)
                for _ in range(60):
                    actions = np.array([[0.0, 0.0], [8.0, -8.0], [0.5, 0.1]])
                    result = actual.step(actions)
                    self.assert_results_equal(result, expected.step(actions))
                    counts += result[2].sum(), result[3].sum()
                    if mode == AutoresetMode.DISABLED and (mask := result[2] | result[3]).any():
                        self.assertRaises(gymnasium.error.ResetNeeded, actual.step, actions)
                        self.assert_results_equal(
                            *(envs.reset(options={"reset_mask": mask}) for envs in (actual, expected))
                        )
                self.assertGreater(counts.min(), 2)

    def assert_results_equal(self, actual, expected):
        for result in (actual, expected):
            result[-1]["final_obs"] = list(result[-1].get("final_obs", []))
        np.testing.assert_equal(actual, expected)

    def test_action_repeat_holds_the_action_and_adds_the_rewards(self):
        with armlock.make("cartpole") as single, armlock.make("cartpole", action_repeat=3) as repeated:
            self.assertEqual(single.engine, "native")
            self.assertAlmostEqual(repeated.dt, 3 * single.dt)
            np.testing.assert_equal(single.reset(seed=2), repeated.reset(seed=2))
            observations, rewards, *_ = zip(*[single.step([1]) for _ in range(3)], strict=True)
            observation, reward, *_ = repeated.step([1])
            np.testing.assert_equal(observation, observations[-1])
            self.assertAlmostEqual(reward, sum(rewards), 12)

    def test_a_flexible_model_without_ranges_runs_its_listed_scenarios(self):
        model = (ROOT / "scenes/models/two_link.xml").read_text()
        rope = '<flexcomp name="rope" type="grid" count="3 1 1" spacing=".1 .1 .1" dim="1" pos="0 0 1"/></worldbody>'
        scene = {
            "mjcf": write_file("flex.xml", model.replace("</worldbody>", rope).replace('damping="0.1"', "")),
            "task": {"kind": "reach-joints", "tolerance": 0.1, "dwell": 0},
            "timeLimit": 1,
            "scenarios": [{"name": "only", "goal": {"joints": [1] * 11}, "instruction": "Reach"}],
        }
        with contextlib.closing(armlock.make_vec(write_file("flex.json", scene), 2, jobs=1)) as envs:
            self.assertEqual(envs.reset(seed=0)[1]["instruction"].tolist(), ["Reach", "Reach"])
            velocity = envs.step([[1, 0], [-1, 0]])[0]["velocity"][:, :2]
            self.assertGreater(velocity[0, 0], 0)
            np.testing.assert_allclose(velocity[0], -velocity[1])

    def test_invalid_input_is_reported_and_the_environment_stays_usable(self):
        self.assertRaisesRegex(armlock.ArmlockError, 'Did you mean "two-link"', armlock.make, "two-lnk")
        self.assertRaisesRegex(ValueError, "num_envs and jobs", armlock.make_vec, "two-link", 0)
        env = armlock.make("two-link")
        self.assertRaises(gymnasium.error.ResetNeeded, env.step, [0, 0])
        for scenario, message in (("nomnal", 'Did you mean "nominal"'), ({"delay": -1}, r'\["scenario"\].*delay')):
            self.assertRaisesRegex(armlock.ArmlockError, message, env.reset, options={"scenario": scenario})
        self.assertRaisesRegex(ValueError, "Unknown reset options", env.reset, options={"senario": "nominal"})
        observation, _ = env.reset(options={"scenario": {"start": np.array([0.5, 0]), "goal": {"joints": [0, 0]}}})
        self.assertEqual(observation["position"].tolist(), [0.5, 0])
        self.assertRaisesRegex(ValueError, r"shape \(2,\)", env.step, [0])
        self.assertEqual(env.step([np.nan, 0])[4]["outcome"], "invalid-action")
        self.assertRaises(gymnasium.error.ResetNeeded, env.step, [0, 0])
        env._server.process.kill()
        self.assertRaisesRegex(armlock.ArmlockError, "exited with status -9", env.reset)
        env.close()
        self.assertRaisesRegex(armlock.ArmlockError, "closed", env.reset)

    def test_an_interrupted_step_requires_a_reset_and_leaves_no_stale_reply(self):
        for env in (armlock.make("two-link"), armlock.make_vec("two-link", 2)):
            with contextlib.closing(env):
                expected = env.reset(seed=3)
                with mock.patch("armlock._server.EnvironmentServer.receive_reply", side_effect=KeyboardInterrupt):
                    self.assertRaises(KeyboardInterrupt, env.step, env.action_space.sample())
                self.assertRaises(gymnasium.error.ResetNeeded, env.step, env.action_space.sample())
                np.testing.assert_equal(env.reset(seed=3), expected)

    def test_the_server_ends_when_its_parent_is_killed_even_if_a_fork_holds_its_pipe(self):
        script = """import armlock, os, sys
env = armlock.make("two-link")
if os.fork():
    print("forked", flush=True)
else:
    os.close(2)
sys.stdin.read()"""
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
            self.assertEqual(parent.stdout.readline(), b"forked\n")
            parent.kill()
            # Only the server still has this pipe open, so the pipe ends when the server does.
            self.assertTrue(select.select([parent.stderr], [], [], 120)[0])
            self.assertEqual(parent.stderr.read(), b"")


class RunTest(unittest.TestCase):
    def test_run_passes_options_and_sorts_the_receipts(self):
        run = armlock.run(["pd", "ik"], scene="two-link", episodes=2, seed=0, params={"pd:kp": np.int64(0)}, out="a b")
        self.assertEqual(run.directory, Path("a b").resolve())
        self.assertEqual(run.results[0]["outcomes"], {"timeout": 2})
        self.assertEqual([each["plugin"] for each in run.receipts], ["pd", "pd", "ik", "ik"])
        self.assertEqual(armlock.load_run("a b"), run)
        with self.assertRaisesRegex(armlock.ArmlockError, "leads out of the run directory"):
            run.load_trace({"trace": {"file": "../other.npy"}})

    def test_invalid_input_raises_with_the_status_of_the_command(self):
        with self.assertRaisesRegex(armlock.ArmlockError, "Unknown scene") as context:
            armlock.run("pd", scene="nowhere")
        self.assertEqual(context.exception.status, 2)
        self.assertRaisesRegex(armlock.ArmlockError, "lacks run.json", armlock.load_run, "nowhere")

    def test_load_run_opens_the_runs_of_released_versions(self):
        paths = list(ROOT.glob("tests/fixtures/released/**/run.json"))
        self.assertTrue(paths)
        for path in paths:
            run = armlock.load_run(path.parent)
            self.assertEqual(len(run.load_trace(run.receipts[0])), run.receipts[0]["steps"])


if __name__ == "__main__":
    unittest.main()
