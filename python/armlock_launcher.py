"""Starts Armlock on the Deno binary from PyPI. It is outside the package, so that the command does not import Gymnasium."""

import json
import os
import sys
from typing import NoReturn

from deno import find_deno_bin


def find_installation() -> str:
    """Returns the directory that contains `main.ts`: a checkout, or `share/armlock` under the installation prefix."""
    directory = os.path.dirname(os.path.abspath(__file__))
    if os.path.isfile(os.path.join(directory, "..", "sandbox", "guests", "python", "armlock.py")):
        return os.path.dirname(directory)
    while not os.path.isfile(os.path.join(directory, "share", "armlock", "main.ts")):
        if directory == os.path.dirname(directory):
            raise FileNotFoundError(f"Cannot find share/armlock in any directory above {__file__}: reinstall armlock")
        directory = os.path.dirname(directory)
    return os.path.join(directory, "share", "armlock")


def build_command(*arguments: str) -> list[str]:
    """Returns the command line of `armlock ARGUMENTS`, with the Deno flags of the `armlock` task."""
    installation = find_installation()
    config_path = os.path.join(installation, "deno.json")
    with open(config_path, encoding="utf-8") as file:
        flags = [word for word in json.load(file)["tasks"]["armlock"].split() if word.startswith("--")]
    main_path = os.path.join(installation, "main.ts")
    return [find_deno_bin(), "run", "--quiet", "--frozen", f"--config={config_path}", *flags, main_path, *arguments]


def build_environment() -> dict[str, str]:
    """Returns the command's environment variables, which make this interpreter the default of `--python`."""
    # An enclosing `deno task` sets ARMLOCK_CWD, which would change the command's working directory.
    return {"ARMLOCK_PYTHON": sys.executable, **os.environ, "ARMLOCK_CWD": "", "DENO_NO_UPDATE_CHECK": "1"}


def main() -> NoReturn:
    command = build_command(*sys.argv[1:])
    os.execve(command[0], command, build_environment())
