"""A grader in plain Python: one unconfined interpreter for each submission, and no records except the grades.

Usage: grader.py MODEL.mjb SUITE SUBMISSIONS JOBS. Prints the number of control steps, and the grades on stderr.
"""

import json
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace


def grade_submission(model_path, suite_path, submission):
    """Run one submission in this interpreter, and print its step count and success count."""
    import mujoco
    import numpy as np
    from reach_joints import DWELL_STEPS, MAX_STEPS, evaluate_state, reset_episode

    model = mujoco.MjModel.from_binary_path(model_path)
    data = mujoco.MjData(model)
    start = runpy.run_path(submission)["start"]
    observation = SimpleNamespace(position=data.qpos, velocity=data.qvel)
    step_count = success_count = 0
    for scenario in json.loads(Path(suite_path).read_text())["scenarios"]:
        goal = reset_episode(model, data, scenario)
        controller = start(SimpleNamespace(goal=SimpleNamespace(joints=goal)))
        dwell_count = 0
        for _ in range(MAX_STEPS):
            data.ctrl[:] = np.clip(controller(observation), -8, 8)
            mujoco.mj_step(model, data)
            step_count += 1
            dwell_count, is_done = evaluate_state(observation.position, observation.velocity, goal, dwell_count)
            if is_done:
                break
        success_count += dwell_count >= DWELL_STEPS
    print(step_count, success_count)


def grade_class(model_path, suite_path, directory, job_count):
    def grade_in_subprocess(submission):
        output = subprocess.check_output([sys.executable, __file__, model_path, suite_path, submission], timeout=600)
        step_count, success_count = map(int, output.split())
        sys.stderr.write(f"{submission.name},{success_count}\n")
        return step_count

    with ThreadPoolExecutor(int(job_count)) as pool:
        print(sum(pool.map(grade_in_subprocess, sorted(Path(directory).glob("*.py")))))


if __name__ == "__main__":
    (grade_submission if len(sys.argv) == 4 else grade_class)(*sys.argv[1:])
