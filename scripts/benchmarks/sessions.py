"""What the installed hooks give an agent once earlier sessions are captured, as the shared scorer measures it."""

import sys

from benchmarks.process import timed
from benchmarks.quality import scorer_environment
from benchmarks.report import Figure, announce
from benchmarks.workspace import SHARED, Workspace

SCORE_AS_JSON = (
    "import json, lzma, sys, score_sessions; print(json.dumps(score_sessions.score(json.load(lzma.open(sys.argv[1])))))"
)


def measure(workspace: Workspace) -> list[Figure]:
    """Whether past work is found, told with its ending, and left out when a prompt needs none."""
    real, decisions = (scores_on(workspace, name) for name in ("sessions-real", "sessions-decisions"))
    return [
        Figure("real: characters for a prompt that needs nothing", real["noise"], at_most=450, aim=150),
        Figure("real: characters for a conversation", real["length"], at_most=4500, aim=3000),
        Figure("real: quiet", real["quiet"], "{:.3f}", at_least=0.65, aim=0.90),
        Figure("real: found", real["found"], "{:.3f}", at_least=0.65, aim=0.85),
        Figure("real: on topic", real["on_topic"], "{:.3f}", at_least=0.25, aim=0.60),
        Figure("decisions: whole", decisions["whole"], "{:.3f}", at_least=0.85, aim=1.0),
        Figure("decisions: misled", decisions["misled"], "{:.3f}", at_most=0.08, aim=0.0),
    ]


def scores_on(workspace: Workspace, name: str) -> dict[str, float]:
    announce(f"Replaying {name}")
    command = [sys.executable, "-B", "-c", SCORE_AS_JSON, str(SHARED / f"data/{name}.json.xz")]
    return dict(timed(command, scorer_environment(workspace), workspace.root).json())
