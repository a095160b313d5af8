"""Retrieval quality with default settings, as the shared evaluation scripts score it."""

import sys
from typing import NamedTuple

from benchmarks.process import timed
from benchmarks.report import Figure, announce
from benchmarks.workspace import SHARED, Workspace

EVAL = SHARED / "eval"

# Run as a program, score.py rounds to three digits, which could lift a figure over its floor.
SCORE_AS_JSON = (
    "import json, pathlib, sys, score; print(json.dumps(score.score(pathlib.Path(sys.argv[1]), "
    "score.vaultmem_opener())))"
)


class Target(NamedTuple):
    kind: str
    metric: str
    floor: float
    aim: float


TARGETS = {
    "locomo": [
        Target("all", "note@1", 0.74, 0.80),
        Target("all", "note@5", 0.90, 0.93),
        Target("all", "lines@4k", 0.86, 0.90),
    ],
    "xquad": [
        Target("same-language", "note@1", 0.935, 0.96),
        Target("cross-language", "note@1", 0.90, 0.93),
    ],
    "known": [
        Target("identifier", "note@1", 0.99, 1.0),
        Target("identifier-in-question", "note@1", 0.99, 1.0),
        Target("title", "note@1", 0.99, 1.0),
    ],
}


def measure(workspace: Workspace) -> list[Figure]:
    """How often the right note and lines come first, on locomo, xquad and known."""
    sets = workspace.new_folder("sets")
    timed([sys.executable, EVAL / "build_sets.py", sets])
    env = workspace.environment(workspace.new_cache()) | {"PYTHONPATH": str(EVAL)}
    figures = []
    for name, targets in TARGETS.items():
        announce(f"Scoring {name}")
        scores = timed([sys.executable, "-B", "-c", SCORE_AS_JSON, sets / name], env, workspace.root).json()
        figures += [
            Figure(f"{name} {kind} {metric}", scores[kind][metric], "{:.3f}", at_least=floor, aim=aim)
            for kind, metric, floor, aim in targets
        ]
    return figures
