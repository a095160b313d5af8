"""Score `ask` without each of its checks in turn, on sets that they were not tuned on, and print a table.

PYTHONPATH=scripts .venv/bin/python -P -m benchmarks.ablation
"""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from statistics import mean
from typing import Any
from unittest.mock import patch

from benchmarks.answers import NEAR_MISSES
from benchmarks.quality import EVAL, build_sets
from benchmarks.workspace import scratch_workspace
from vaultmem.answers import checks, judging

_NAMES = "gives_detail lacks_number lacks_figure lacks_a_part names_rival is_a_guess swaps_a_word"
SILENT_CHECKS: dict[str, Any] = dict.fromkeys(_NAMES.split(), lambda *_: False)
WITHOUT: dict[str, AbstractContextManager[object]] = {
    "nothing": nullcontext(),
    "the reader": patch.multiple(checks, support=lambda *_, is_complete: is_complete, mention=lambda *_: 1.0),
    "mention": patch.object(checks, "mention", lambda *_: 1.0),
    "readings_of": patch.object(checks, "readings_of", lambda statement: {statement.for_model}),
    **{name: patch.object(checks, name, silent) for name, silent in SILENT_CHECKS.items()},
    "all plain checks": patch.multiple(checks, **SILENT_CHECKS),
    "the bonuses for words and prices": patch.multiple(judging, _SUBJECT_BONUS=0.0, _PRICE_BONUS=0.0),
}


def main() -> None:
    sys.path.append(str(EVAL))
    import score_ask

    with scratch_workspace() as workspace, patch.dict(os.environ, workspace.environment(workspace.new_cache()), True):
        sets = (NEAR_MISSES / "held-out", build_sets(workspace) / "helpdesk")
        for name, without in WITHOUT.items():
            with without:
                scores = [score_ask.score(cases).values() for cases in sets]
            means = (mean(case[metric] for case in cases) for cases in scores for metric in ("right", "declined"))
            print(f"| {name} | {' | '.join(f'{value:.2f}' for value in means)} |", flush=True)


if __name__ == "__main__":
    main()
