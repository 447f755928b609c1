"""Probes for state that one episode could leave for the next child of the same fork server."""

import builtins
import fcntl
import json
import os
import sys
from pathlib import Path

MARKER = "armlock_probe_marker"


def mark_object(target):
    was_marked = hasattr(target, MARKER)
    setattr(target, MARKER, True)
    return was_marked


def mark_file(directory):
    path = Path(directory, MARKER)
    was_marked = path.exists()
    path.write_text("")
    return was_marked


def mark_standard_error(_):
    """The status flags of a descriptor are shared with the process from which it was inherited."""
    flags = fcntl.fcntl(2, fcntl.F_GETFL)
    fcntl.fcntl(2, fcntl.F_SETFL, flags | os.O_APPEND)
    return bool(flags & os.O_APPEND)


# Each function leaves a marker, and returns whether one was already there.
STATE_CHANNELS = {
    "a global variable": lambda _: mark_object(builtins),
    "a module variable": lambda _: mark_object(sys.modules[__name__]),
    "an object of the guest runtime": lambda episode: mark_object(type(episode)),
    # The fork server has imported json before it forks.
    "a library's state": lambda _: mark_object(json.JSONDecoder),
    "an inherited descriptor": mark_standard_error,
    "a file in the working directory": lambda _: mark_file("."),
    "a file in the temporary directory": lambda _: mark_file(os.environ["TMPDIR"]),
}


def probe_shared_state(episode, probe, is_control, **_):
    """Ends the episode with a reason that says whether it found a marker. A control looks for its own marker."""
    exchange_marker = STATE_CHANNELS[probe]
    if is_control:
        exchange_marker(episode)
    was_marked = exchange_marker(episode)
    if not exchange_marker(episode):
        raise RuntimeError("The episode cannot find its own marker")
    episode.give_up("Found a marker" if was_marked else "Found no marker")
