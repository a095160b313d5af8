"""`ask` on questions as customers type them, what it costs, and what `search --rerank` gains."""

import json
import os
import shutil
import sys
import time
from pathlib import Path
from statistics import mean, median

import vaultmem
from benchmarks.process import BenchError, timed
from benchmarks.quality import build_sets, scorer_environment
from benchmarks.report import Figure, announce
from benchmarks.workspace import VAULTMEM, Workspace

SCORE_ASK = "import json, pathlib, sys, score_ask; print(json.dumps(score_ask.score(pathlib.Path(sys.argv[1]))))"
SCORE_RERANKED = (
    "import json, pathlib, sys, score; print(json.dumps(score.score(pathlib.Path(sys.argv[1]), "
    "score.vaultmem_opener(rerank=True))))"
)
TIMED_QUESTIONS = 40
NEAR_MISSES = Path(__file__).with_name("near_misses")


def measure(workspace: Workspace) -> list[Figure]:
    """ask on near misses, sites, helpdesk and shop, its cost against a search, and locomo with --rerank."""
    sets, env = build_sets(workspace), scorer_environment(workspace)
    timed([VAULTMEM, "index", "--reranker", "--vault", workspace.tiny_vault()], env)
    timed([VAULTMEM, "index", "--vault", workspace.example_vault()], env)  # Its site has the reader prepared.

    def score(program: str, cases: Path) -> dict[str, dict[str, float]]:
        announce(f"Scoring {cases.name}")
        return dict(timed([sys.executable, "-B", "-c", program, cases], env, workspace.root).json())

    tuning, held_out, more = (score(SCORE_ASK, NEAR_MISSES / name) for name in ("tuning", "held-out", "more-tuning"))
    sites, helpdesk, shop = (score(SCORE_ASK, sets / name) for name in ("sites", "helpdesk", "shop"))
    reranked = score(SCORE_RERANKED, sets / "locomo")["all"]["note@1"]

    def of_all(scores: dict[str, dict[str, float]], metric: str) -> float:
        return mean(case[metric] for case in scores.values())

    def near_misses(name: str, scores: dict[str, dict[str, float]], least_right: float) -> list[Figure]:
        answered = round(1 - of_all(scores, "declined"), 3)
        return [
            Figure(f"{name} (model-labelled): near misses answered", answered, "{:.3f}", at_most=0.10, aim=0.02),
            Figure(
                f"{name} (model-labelled): right", of_all(scores, "right"), "{:.3f}", at_least=least_right, aim=0.95
            ),
        ]

    return [
        *near_misses("held-out", held_out, 0.43),
        *near_misses("tuning", tuning, 0.60),
        *near_misses("more-tuning", more, 0.82),
        Figure("sites (model-labelled): helped", of_all(sites, "helped"), "{:.3f}", at_least=0.88, aim=0.97),
        Figure("sites (model-labelled): right", of_all(sites, "right"), "{:.3f}", at_least=0.35, aim=0.70),
        Figure("sites (model-labelled): wrong", of_all(sites, "wrong"), "{:.3f}", at_most=0.04, aim=0.0),
        Figure("sites (model-labelled): declined", of_all(sites, "declined"), "{:.3f}", at_least=0.90, aim=1.0),
        Figure("helpdesk: helped", of_all(helpdesk, "helped"), "{:.3f}", at_least=0.88, aim=0.95),
        Figure("helpdesk: right", of_all(helpdesk, "right"), "{:.3f}", at_least=0.42),
        Figure("helpdesk: declined", of_all(helpdesk, "declined"), "{:.3f}", at_least=0.90, aim=0.95),
        Figure("shop sofmattress: accuracy", shop["sofmattress"]["accuracy"], "{:.3f}", at_least=0.51, aim=0.712),
        Figure("shop powerplay11: accuracy", shop["powerplay11"]["accuracy"], "{:.3f}", at_least=0.66, aim=0.741),
        Figure("locomo note@1 with --rerank", reranked, "{:.3f}", at_least=0.80, aim=0.85),
        *cost(workspace, sets / "helpdesk" / "ibmcloud"),
    ]


def cost(workspace: Workspace, case: Path) -> list[Figure]:
    """In process and in turns. Sentences' vectors stay in memory, so a subject costs most the first time."""
    announce("Timing ask")
    os.environ.update(workspace.environment(workspace.new_cache()))
    root = Path(vaultmem.init_vault(workspace.new_folder("cost"), "bench").path)
    shutil.copytree(case / "vault", root / "sites" / "shop")
    warm_up, *questions = map(json.loads, (case / "queries.jsonl").read_text(encoding="utf-8").splitlines())
    figures = []
    with vaultmem.open_vault(root) as vault:
        vault.index()
        site = vault.site("shop")
        if not site.ask(warm_up["query"]).reranked:
            raise BenchError("the reader did not run.")
        for name in ("a new question", "one asked before"):
            searches, asks = [], []
            for question in questions[:TIMED_QUESTIONS]:
                vault.search(question["query"])  # It indexes the last hand-off.
                started = time.perf_counter()
                vault.search(question["query"])
                between = time.perf_counter()
                site.ask(question["query"], before=question["before"])
                searches.append(between - started)
                asks.append(time.perf_counter() - between)
            figures.append(Figure(f"ask, {name}: searches", median(asks) / median(searches), "{:.1f}", at_most=40))
    return figures
