import math
from collections.abc import Generator

from armlock import Action, Controller, Episode, Observation, solve_ik

SYSTEM_PROMPT = "You control a robot arm by calling tools. Positions are in metres, and z is up."
POINT = {"type": "array", "items": {"type": "number"}, "minItems": 3, "maxItems": 3, "description": "x, y and z."}
TOOLS = [
    {
        "name": "move_to",
        "description": "Move the tip of the gripper to a point.",
        "parameters": {"type": "object", "properties": {"point": POINT}, "required": ["point"]},
    },
]
# The duration of a motion, and of the pause that follows it [s].
MOTION_DURATION = 1.5
PAUSE_DURATION = 1.0


def format_point(point: list[float]) -> str:
    return str([round(float(value), 3) for value in point])


def start(episode: Episode) -> Controller:
    """Armlock calls this once per episode. The robot must have one position actuator for each joint."""
    llm = episode.llm
    if llm is None:
        episode.give_up("It needs a language model: name one with --llm")
    scratch = episode.scratch()

    def run_conversation() -> Generator[Action, Observation]:
        """Each `yield` is one control step: it returns an action and receives the next observation."""
        observation = yield None
        lines = [episode.instruction] if episode.instruction else []
        if not episode.instruction_only:
            lines.append(f"Move the tip of the gripper to {format_point(episode.goal.point)}.")
        call = llm.begin(system=SYSTEM_PROMPT, tools=TOOLS, message="\n".join(lines))
        while True:
            start_time, start_position = observation.time, observation.position
            end_position = solve_ik(scratch, call.arguments["point"], start_position).position
            while (elapsed := observation.time - start_time) < MOTION_DURATION + PAUSE_DURATION:
                fraction = (1 - math.cos(math.pi * min(1, elapsed / MOTION_DURATION))) / 2
                observation = yield [a + fraction * (b - a) for a, b in zip(start_position, end_position)]
            call = llm.reply(f"The tip is at {format_point(observation.tool)}.")

    conversation = run_conversation()
    next(conversation)
    return conversation.send
