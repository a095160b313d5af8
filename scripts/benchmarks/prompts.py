"""`recall` on prompts as developers type them, as the shared evaluation scripts score it."""

import sys

from benchmarks.process import timed
from benchmarks.quality import build_sets, scorer_environment
from benchmarks.report import Figure, announce
from benchmarks.workspace import Workspace

SCORE_AS_JSON = (
    "import json, pathlib, sys, score_recall; print(json.dumps(score_recall.score(pathlib.Path(sys.argv[1]))))"
)
# A floor and an aim for each.
TARGETS = {
    "agency": {"given": (0.30, 0.60), "named": (0.77, 0.90), "quiet": (0.90, 0.95)},
    "sysadmin": {"given": (0.78, 0.90), "named": (0.93, 0.98), "quiet": (0.90, 0.95)},
}


def measure(workspace: Workspace) -> list[Figure]:
    """What recall quotes and names for prompts to a coding agent, and how quiet it is when none needs it."""
    announce("Scoring prompts")
    command = [sys.executable, "-B", "-c", SCORE_AS_JSON, str(build_sets(workspace) / "prompts")]
    scores = timed(command, scorer_environment(workspace), workspace.root).json()
    figures = []
    for name, targets in TARGETS.items():
        for metric, (floor, aim) in targets.items():
            figures.append(Figure(f"{name}: {metric}", scores[name][metric], "{:.3f}", at_least=floor, aim=aim))
        figures.append(Figure(f"{name}: noise in characters", scores[name]["noise"], at_most=400, aim=250))
        figures.append(Figure(f"{name}: length in characters", scores[name]["length"]))
    return figures
