"""Armlock's plugin types, its runs, and Gymnasium environments on its scenes. See docs/gymnasium.md."""

from ._environments import ArmlockEnv, ArmlockVectorEnv, make, make_vec, register_scenes
from ._errors import ArmlockError
from ._guest.armlock import (
    Action,
    BodyState,
    Controller,
    Episode,
    Goal,
    IkSolution,
    LanguageModel,
    Observation,
    Record,
    Robot,
    Scratch,
    ToolCall,
    Vector,
    solve_ik,
    to_gymnasium_observation,
)
from ._runs import Receipt, Run, load_run, run

__all__ = [
    "Action",
    "ArmlockEnv",
    "ArmlockError",
    "ArmlockVectorEnv",
    "BodyState",
    "Controller",
    "Episode",
    "Goal",
    "IkSolution",
    "LanguageModel",
    "Observation",
    "Receipt",
    "Record",
    "Robot",
    "Run",
    "Scratch",
    "ToolCall",
    "Vector",
    "load_run",
    "make",
    "make_vec",
    "run",
    "solve_ik",
    "to_gymnasium_observation",
]

register_scenes()
