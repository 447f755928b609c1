"""What a child of the fork server does: it runs one episode, or one sequence of calls to the plugin's functions."""

import os
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any, NoReturn

from .armlock import Record
from .connection import Connection
from .coroutines import await_result
from .describe_error import describe_error
from .episode import EpisodeRunner, create_language_model
from .plugin_loader import load_plugin
from .random_state import seed_episode
from .values import from_json, to_json, to_snake_case

PROTOCOL_VERSION = 2


def serve_core(connection: Connection, listener: int) -> NoReturn:
    """`listener` is the descriptor of this process's seccomp listener, or -1."""
    working_directory = os.getcwd()
    connection.send({"type": "ready", "version": PROTOCOL_VERSION})
    setup, _ = connection.receive()
    # The supervisor has copied it by now. Plugin code that held it could answer its own system calls.
    if listener >= 0:
        os.close(listener)

    def load_entry() -> ModuleType:
        entry = setup["program"]["entry"]
        return load_plugin(working_directory, entry, lambda name: connection.send_for_episode("import", module=name))

    message, payload = connection.receive()
    if message["type"] == "step":
        EpisodeRunner(connection, setup, message["start"][0]).run(load_entry, payload)
    seed_episode([1, 2, 3, 4])
    get_module = cache(load_entry)
    while True:
        if message["name"] == "prepare":
            message["args"][0]["llm"] = create_language_model(connection) if message.get("llm") else None
        connection.send({"type": "result", **_call_function(get_module, message, working_directory)})
        message, _ = connection.receive()


def _call_function(get_module: Callable[[], ModuleType], call: dict[str, Any], directory: str) -> dict[str, Any]:
    name, args = call["name"], call["args"]
    try:
        target = getattr(get_module(), to_snake_case(name), None)
        if not callable(target):
            return {"missing": True}
        # Parameters keep the names and the types that the manifest gives them.
        arguments = [Record(**args[0])] if name == "prepare" else [from_json(each) for each in args]
        return {"value": to_json(await_result(target(*arguments)))}
    except MemoryError:
        raise
    except BaseException as error:
        return {"error": describe_error(error, directory)}
