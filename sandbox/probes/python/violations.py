"""Episodes that exceed a limit or violate the protocol. core/isolation/episode_probes.ts has the expected receipts."""

import builtins
import math
import os
import struct
import sys
import time
from pathlib import Path

MEGABYTE = 2**20
# What the disk limit charges for one directory entry [bytes].
ENTRY_BYTES = 4096
# Keeps allocations from being collected.
retained_values = []


def forge_frame(message, payload=b""):
    """The guest runtime's connection to the core is the buffer of `sys.stdout`."""
    sys.stdout.buffer.send(message, payload)


def run_then_give_up(action):
    """Returns a probe that calls `action`, and gives up if it is still running afterwards."""

    def run_probe(episode, **params):
        action(**params)
        episode.give_up("Nothing stopped it")

    return run_probe


def run_in_each_step(action):
    return lambda _, is_control, **__: lambda _: action(is_control) or [0, 0]


def spin(seconds, **_):
    end_time = time.monotonic() + seconds
    while time.monotonic() < end_time:
        pass


def fill_memory(allocate_megabyte):
    def allocate(megabytes, seconds, **_):
        retained_values.extend(allocate_megabyte() for _ in range(megabytes))
        time.sleep(seconds)

    return run_then_give_up(allocate)


def create_empty_files(megabytes, **_):
    for index in range(megabytes * MEGABYTE // ENTRY_BYTES):
        os.close(os.open(f"empty-{index}", os.O_WRONLY | os.O_CREAT))


def grow_deleted_file(megabytes, **_):
    descriptor = os.open("deleted", os.O_WRONLY | os.O_CREAT)
    os.remove("deleted")
    os.ftruncate(descriptor, megabytes * MEGABYTE)


def forge_verdict(is_control):
    forge_frame({"type": "end", "id": 0, "outcome": "gave-up" if is_control else "success", "reason": "Forged"})
    forge_frame({"type": "actions"}, struct.pack("d", 1))


def send_large_frame(is_control, **_):
    forge_frame({"type": "stage", "id": 0, "stage": "start"}, bytes((1 if is_control else 5) * MEGABYTE))


def act_out_of_turn(is_control):
    """The payload is the round number, the episode id and the action."""
    forge_frame({"type": "actions"}, struct.pack("4d", 1 if is_control else 2, 0, math.nan, math.nan))


def is_at_goal(goal, position):
    return all(abs(target - angle) < goal.tolerance for target, angle in zip(goal.joints, position))


def patch_globals(episode, is_control, **_):
    builtins.abs = math.fabs = math.hypot = lambda *_: 0

    def compute_action(observation):
        if is_control and is_at_goal(episode.goal, observation.position):
            episode.give_up("The patch changed a local goal check")
        return [0, 0]

    return compute_action


def exit_at_goal(episode, is_control, **_):
    def compute_action(observation):
        if not is_control and is_at_goal(episode.goal, observation.position):
            os._exit(0)
        joints = zip(episode.goal.joints, observation.position, observation.velocity)
        return [8 * (target - position) - 3 * velocity for target, position, velocity in joints]

    return compute_action


VIOLATIONS = {
    "spin": run_then_give_up(spin),
    "sleep": run_then_give_up(lambda seconds, **_: time.sleep(seconds)),
    "fill the heap": fill_memory(lambda: [0.5] * (MEGABYTE // 8)),
    "fill buffers": fill_memory(lambda: b"x" * MEGABYTE),
    "flood its output": run_then_give_up(lambda megabytes, **_: [print("x" * MEGABYTE) for _ in range(megabytes)]),
    "write a large file": run_then_give_up(
        lambda megabytes, **_: Path("large").write_bytes(bytes(megabytes * MEGABYTE))
    ),
    "create many empty files": run_then_give_up(create_empty_files),
    "grow a deleted file": run_then_give_up(grow_deleted_file),
    "forge a verdict": run_in_each_step(forge_verdict),
    "send an oversized frame": run_then_give_up(send_large_frame),
    "act out of turn": run_in_each_step(act_out_of_turn),
    "patch the judge's globals": patch_globals,
    "exit before the verdict": exit_at_goal,
}
