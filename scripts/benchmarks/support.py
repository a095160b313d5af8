"""`recall` and `ask` on the support sets: what they give when the pages hold the answer, and when they do not."""

import json
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import vaultmem
from benchmarks.process import BenchError, timed
from benchmarks.quality import EVAL
from benchmarks.report import Figure, announce
from benchmarks.workspace import Workspace

LANGUAGES = ("en", "es")
SITE = "shop"


class Target(NamedTuple):
    kind: str
    outcome: str
    floor: float
    aim: float | None = None


RECALL = [Target("answerable", "right note", 0.90), Target("off-topic", "quotes nothing", 0.80, 0.92)]
ASK = [
    Target("answerable", "right page cited", 0.55, 0.90),
    Target("off-topic", "handed off", 0.97, 0.99),
    Target("same-topic", "handed off", 0.93, 0.97),
]

IsRight = Callable[[vaultmem.Vault, str, str | None], bool]
"""Takes a question, and the path of the note that answers it, if one does."""


def measure(workspace: Workspace) -> list[Figure]:
    """recall and ask on every question of the support sets, in English and Spanish."""
    os.environ.update(environment := workspace.environment(workspace.new_cache()))
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    sets = workspace.new_folder("sets")
    timed([sys.executable, EVAL / "build_sets.py", sets])
    figures = []
    for command, folder, is_right, targets in (
        ("recall", "wiki", recalls, RECALL),
        ("ask", f"sites/{SITE}", asks, ASK),
    ):
        for language in LANGUAGES:
            announce(f"Scoring {command} in {language}")
            right = outcomes(workspace, sets / "support" / language, folder, is_right, targets)
            for kind, outcome, floor, aim in targets:
                name = f"{command} {language}, {len(right[kind])} {kind}: {outcome}"
                figures.append(Figure(name, mean(right[kind]), "{:.1%}", at_least=floor, aim=aim))
    return figures


def outcomes(
    workspace: Workspace, case: Path, folder: str, is_right: IsRight, targets: Sequence[Target]
) -> dict[str, list[bool]]:
    root = Path(vaultmem.init_vault(workspace.new_folder("support"), "bench").path)
    shutil.copytree(case / "vault", root / folder, dirs_exist_ok=True)
    right = defaultdict(list)
    with vaultmem.open_vault(root) as vault:
        vault.index()
        for query in map(json.loads, (case / "queries.jsonl").read_text(encoding="utf-8").splitlines()):
            if any(target.kind == query["kind"] for target in targets):
                gold = f"{folder}/{query['gold'][0][0]}" if query["gold"] else None
                right[query["kind"]].append(is_right(vault, query["query"], gold))
    return right


def recalls(vault: vaultmem.Vault, question: str, gold: str | None) -> bool:
    found = vault.recall(question)
    check_hybrid(found.mode, found.warnings)
    return gold in [hit.path for hit in found.hits] if gold else not found.hits


def asks(vault: vaultmem.Vault, question: str, gold: str | None) -> bool:
    answer = vault.site(SITE).ask(question)
    check_hybrid(answer.mode, answer.warnings)
    if gold:
        return answer.answered and gold in [citation.path for citation in answer.citations[:3]]
    return not answer.answered and answer.handoff is not None


def check_hybrid(mode: str, warnings: Sequence[str]) -> None:
    """`none` is a question that was taken for small talk. It is scored like any other."""
    if mode not in ("hybrid", "none"):
        raise BenchError(f"a search ran as {mode}: {warnings}")
