"""Converts keyword arguments to command-line options."""

from collections.abc import Mapping


def format_options(options: Mapping[str, object]) -> list[str]:
    """`cpu_limit=2` becomes `--cpu-limit=2`. True is a flag, a list repeats the option, and None or False omits it."""
    return [
        f"--{name.replace('_', '-')}{'' if value is True else f'={value}'}"
        for name, values in options.items()
        for value in (values if isinstance(values, (list, tuple)) else [values])
        if value is not None and value is not False
    ]
