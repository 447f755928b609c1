"""Runs `armlock run`, and reads run directories. docs/records.md describes their files and keys."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armlock_launcher import build_command, build_environment

from ._errors import ArmlockError
from ._guest.values import to_json
from ._options import format_options

type StrPath = str | os.PathLike[str]
# A line of episodes.jsonl, with `plugin`, `scenario`, `outcome`, `reason`, `steps`, `final` and `metrics`.
type Receipt = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """A run directory. Loading checks no hash and no score: `armlock replay` does."""

    directory: Path
    # The content of run.json.
    record: dict[str, Any] = field(repr=False)
    scenarios: list[dict[str, Any]] = field(repr=False)
    # Sorted by plugin index, then by scenario index.
    receipts: list[Receipt] = field(repr=False)

    @property
    def results(self) -> list[dict[str, Any]]:
        """One summary for each plugin. It is empty until the run is complete."""
        return self.record.get("summary") or []

    def load_trace(self, receipt: Receipt) -> NDArray[np.void]:
        """Returns a structured array with a row for each control step, as in `trace["position"]`."""
        trace: NDArray[np.void] = np.load(_resolve_file(self.directory, receipt["trace"]["file"]), allow_pickle=False)
        return trace


def run(
    *plugins: StrPath | Sequence[StrPath],
    scene: StrPath | None = None,
    suite: StrPath | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    out: StrPath | None = None,
    params: Mapping[str, object] | None = None,
    **options: object,
) -> Run:
    """Runs `armlock run`, sandboxed. A controller that fails its task is a result, and raises nothing.

    A key of `params` is KEY for every plugin, or PLUGIN:KEY for one. `options` are the command's other options in snake
    case, such as `cpu_limit=10`, and a list repeats one. Raises ArmlockError if the command exits with status 2 or 3.
    """
    references = [each for item in plugins for each in ([item] if isinstance(item, (str, os.PathLike)) else item)]
    assignments = [
        f"{key}={value if isinstance(value, (str, os.PathLike)) else json.dumps(to_json(value))}"
        for key, value in (params or {}).items()
    ]
    selection = {"scene": scene, "suite": suite, "episodes": episodes, "seed": seed, "out": out}
    arguments = [*format_options(selection | options | {"json": True}), *format_options({"param": assignments})]
    process = subprocess.run(
        build_command("run", *arguments, "--", *[os.fspath(each) for each in references]),
        env=build_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if process.returncode not in (0, 1) or not process.stdout:
        message = process.stderr.strip() or f"armlock run exited with status {process.returncode}"
        if process.stdout:
            message += f". The receipts in {json.loads(process.stdout)['out']} give the cause"
        raise ArmlockError(message.removeprefix("error: "), process.returncode)
    sys.stderr.write(process.stderr)
    return load_run(json.loads(process.stdout)["out"])


def load_run(directory: StrPath) -> Run:
    """Reads a run directory, complete or not. Nothing in it is executed."""
    path = Path(directory).resolve()
    record, scenarios = (_parse_json(path, name) for name in ("run.json", "scenarios.json"))
    receipts = []
    for line_number, line in enumerate(_resolve_file(path, "episodes.jsonl").read_bytes().splitlines(), 1):
        try:
            receipts += [json.loads(line)] if line.strip() else []
        except ValueError as error:
            # A killed run can leave a partial line.
            if record["complete"]:
                raise ArmlockError(f"{path}/episodes.jsonl:{line_number} is corrupt: {error}", 2) from None
    plugin_indices = {plugin["name"]: index for index, plugin in enumerate(record["plugins"])}
    scenario_indices = {scenario["name"]: index for index, scenario in enumerate(scenarios)}
    receipts.sort(key=lambda receipt: (plugin_indices[receipt["plugin"]], scenario_indices[receipt["scenario"]]))
    return Run(path, record, scenarios, receipts)


def _parse_json(directory: Path, name: str) -> Any:
    try:
        return json.loads(_resolve_file(directory, name).read_bytes())
    except ValueError as error:
        raise ArmlockError(f"{directory / name} is corrupt: {error}", 2) from None


def _resolve_file(directory: Path, name: str) -> Path:
    path = (directory / name).resolve()
    if not path.is_relative_to(directory):
        raise ArmlockError(f"{name} leads out of the run directory {directory}", 2)
    if not path.is_file():
        raise ArmlockError(f"The run directory {directory} lacks {name}", 2)
    return path
