"""Fit the weights that `recall` holds, and print them. Paste the line over the one in the file that it names.

    PYTHONPATH=scripts .venv/bin/python -P -m benchmarks.fit

The benchmarks score the same sets, so their figures are not held out. No result depends on the weights held now.
"""

import json
import os
import shutil
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple
from unittest.mock import patch

import vaultmem
from benchmarks.quality import build_sets
from benchmarks.report import announce
from benchmarks.workspace import Workspace, scratch_workspace
from vaultmem.search import scorer
from vaultmem.search.query import Query
from vaultmem.search.searcher import Found, Searcher

FIND = Searcher.find
GENERICNESS_WEIGHTS = (0.0, 0.2, 0.4, 0.6)
INTERCEPTS = [step / 200 for step in range(-32, 64)]
QUIET_SHARE = 0.95
"""`recall` gets the highest intercept at which it quotes nothing for this share of the prompts that need nothing."""


class Prompt(NamedTuple):
    vault: vaultmem.Vault
    text: str
    gold: set[str]
    searches: dict[str, Found]


def fit_recall(workspace: Workspace, sets: Path) -> None:
    """A grid search for the weights that quote, and name, a right note for the most prompts."""
    with ExitStack() as stack:
        prompts = [prompt for case in sorted((sets / "prompts").iterdir()) for prompt in opened(stack, workspace, case)]
        print(f"# {len(prompts)} prompts, of which {sum(bool(p.gold) for p in prompts)} need a note")
        candidates = [with_intercept(prompts, weight) for weight in GENERICNESS_WEIGHTS]
        best = max(candidates, key=lambda weights: found(prompts, weights))
    print(f"vaultmem/search/scorer.py: PROMPT_WEIGHTS = {best}")


def opened(stack: ExitStack, workspace: Workspace, case: Path) -> Iterator[Prompt]:
    announce(f"prompts/{case.name}")
    root = shutil.copytree(case / "vault", new_vault(workspace), dirs_exist_ok=True)
    rows = [json.loads(line) for line in (case / "queries.jsonl").read_text(encoding="utf-8").splitlines()]
    for project in dict.fromkeys(row["project"] for row in rows):
        vault = stack.enter_context(vaultmem.open_vault(root, project=project))
        vault.index()
        for row in rows:
            if row["project"] == project:
                yield Prompt(vault, row["query"], {path for path, _ in row["gold"]}, {})


def recalled(prompt: Prompt, weights: scorer.PromptWeights) -> vaultmem.Recall:
    """The search does not depend on the weights, so it is made once."""

    def find_once(searcher: Searcher, query: Query, *arguments: Any) -> Found:
        if query.text not in prompt.searches:
            prompt.searches[query.text] = FIND(searcher, query, *arguments)
        return prompt.searches[query.text]

    with patch.object(scorer, "PROMPT_WEIGHTS", weights), patch.object(Searcher, "find", find_once):
        return prompt.vault.recall(prompt.text)


def with_intercept(prompts: list[Prompt], genericness: float) -> scorer.PromptWeights:
    def is_too_loud(weights: scorer.PromptWeights) -> bool:
        return mean(not recalled(prompt, weights).hits for prompt in prompts if not prompt.gold) < QUIET_SHARE

    candidates = [scorer.PromptWeights(genericness, intercept) for intercept in INTERCEPTS]
    return candidates[max(bisect_left(candidates, True, key=is_too_loud) - 1, 0)]


def found(prompts: list[Prompt], weights: scorer.PromptWeights) -> int:
    """For how many prompts a right note is quoted, plus for how many it is quoted or pointed to."""
    blocks = [(prompt.gold, recalled(prompt, weights)) for prompt in prompts if prompt.gold]
    quoted = sum(any(hit.path in gold for hit in block.hits) for gold, block in blocks)
    named = sum(any(path in block.text for path in gold) for gold, block in blocks)
    announce(f"{weights} quotes {quoted} and names {named}")
    return quoted + named


def new_vault(workspace: Workspace) -> Path:
    return Path(vaultmem.init_vault(workspace.new_folder("fit"), "bench").path)


def main() -> None:
    with scratch_workspace() as workspace:
        environment = workspace.environment(workspace.new_cache())
        with patch.dict(os.environ, environment, clear=True):
            fit_recall(workspace, build_sets(workspace))


if __name__ == "__main__":
    main()
