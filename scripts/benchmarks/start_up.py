"""What a command costs as a whole process, beside a Python that does nothing."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.first_index import VAULT
from benchmarks.process import timed
from benchmarks.questions import QUESTIONS
from benchmarks.report import Figure, announce
from benchmarks.watching import watching
from benchmarks.workspace import VAULTMEM, Workspace

BARE = [sys.executable, "-c", "pass"]


class Case(NamedTuple):
    name: str
    arguments: Sequence[str]
    """A `?` stands for a question, which is another in each round."""
    at_most: float
    aim: float | None = None


COLD = [
    Case("context", ["context"], 20),
    Case("a write", ["log", "add", "Renewed the certificate."], 20),
    Case("--help", ["--help"], 10),
]
WARM = [Case("search, watcher running", ["search", "?"], 6), Case("context, watcher running", ["context"], 10)]


def measure(workspace: Workspace) -> list[Figure]:
    """Commands as whole processes, with and without a watcher, beside bare Python."""
    announce("Timing start-up")
    cache = workspace.new_cache()
    environment = workspace.environment(cache) | {"VAULTMEM_OPERATOR": "ops-laptop"}
    example, real = workspace.example_vault(), workspace.unpack(VAULT)
    figures = against_bare(COLD, environment, example)
    for case, vault in zip(WARM, (real, example), strict=True):
        workspace.full_index(vault, cache)
        with watching(workspace, vault, cache):
            figures += against_bare([case], environment | {"VAULTMEM_VAULT": str(vault)}, vault)
    return figures


def against_bare(cases: Sequence[Case], environment: Mapping[str, str], vault: Path) -> list[Figure]:
    """Medians of rounds that take turns."""
    rounds = []
    for question in QUESTIONS:
        commands = [[str(VAULTMEM), *(question if word == "?" else word for word in case.arguments)] for case in cases]
        rounds.append([timed(command, environment, vault).seconds for command in (BARE, *commands)])
    bare, *times = map(median, zip(*rounds, strict=True))
    figures = [Figure("python -c pass", bare * 1000, "{:.1f} ms")]
    for case, seconds in zip(cases, times, strict=True):
        figures.append(Figure(case.name, seconds * 1000, "{:.1f} ms"))
        figures.append(Figure(f"{case.name}: ratio", seconds / bare, "{:.2f}", at_most=case.at_most, aim=case.aim))
    return figures
