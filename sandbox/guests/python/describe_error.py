"""Turns an exception into the reason of a receipt."""

import errno
import os

MAX_LOCATIONS = 4


def describe_error(error: BaseException, working_directory: str) -> str:
    """Returns the exception, with the file and line of each of the plugin's frames. Only those have relative names."""
    locations: list[tuple[str, int]] = []
    traceback = error.__traceback__
    while traceback:
        locations.insert(0, (traceback.tb_frame.f_code.co_filename, traceback.tb_lineno))
        traceback = traceback.tb_next
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        locations.insert(0, (error.filename, error.lineno))
        message = error.msg
    elif isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        message += ". A plugin can reach only its grants, its working directory and its temporary directory"
    plugin_locations = [
        f"{file}:{line}"
        for file, line in locations
        if not os.path.isabs(file) and os.path.isfile(os.path.join(working_directory, file))
    ]
    suffix = f" (at {', from '.join(plugin_locations[:MAX_LOCATIONS])})" if plugin_locations else ""
    return f"{type(error).__name__}{message and ': '}{message}{suffix}"
