"""The Python probe plugin of `armlock verify`. It is loaded and run like any other plugin."""

from shared_state import STATE_CHANNELS, probe_shared_state
from violations import VIOLATIONS


def attempt_access(name, target):
    """Returns what the probe `name` has obtained, or the error that denied it."""
    from access import ATTEMPTS  # An episode does not need the libraries that this module imports.

    attempt = ATTEMPTS[name]
    try:
        return repr(attempt(target))
    except Exception as error:  # noqa: BLE001
        return f"{type(error).__name__}: {error}"


def start(episode):
    params = episode.params
    run_probe = probe_shared_state if params["probe"] in STATE_CHANNELS else VIOLATIONS[params["probe"]]
    return run_probe(episode, is_control=params["isControl"], **params)
