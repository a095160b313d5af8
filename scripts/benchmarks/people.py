"""`recall --person`: how much of the evidence it holds, what more people cost, and what an import saves."""

import json
import os
import re
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean, median
from typing import Any

import vaultmem
from benchmarks.report import Figure, announce
from benchmarks.workspace import SHARED, Workspace

BUDGET = 4000
_IMPORTED = 3000


def measure(workspace: Workspace) -> list[Figure]:
    """recall --person on the locomo conversations, and with 100 against 1,000 people; message import"""
    os.environ.update(workspace.environment(workspace.new_cache()))
    samples = json.loads((SHARED / "data" / "locomo5.json").read_text(encoding="utf-8"))
    announce("Loading the conversations through `message add`")
    with _new_vault(workspace, "locomo") as vault:
        turns = {sample["sample_id"]: _load(vault, sample) for sample in samples}
        vault.index()
        shares = [share for sample in samples for share in _evidence_held(vault, sample, turns[sample["sample_id"]])]
    announce("Timing recall among 100 and 1,000 people")
    few, many = _recall_seconds([crowd(workspace, people) for people in (100, 1000)])
    return [
        Figure(f"evidence turns held in {BUDGET:,} characters", mean(shares), "{:.3f}", at_least=0.86),
        Figure("recall --person among 100 people, ms", few * 1000, "{:.1f}"),
        Figure("among 1,000, ms", many * 1000, "{:.1f}"),
        Figure("1,000 against 100", many / few, "{:.2f}x", at_most=1.3),
        *import_figures(workspace),
    ]


def import_figures(workspace: Workspace) -> list[Figure]:
    announce("Timing `message import` against a loop of `message add`")
    name = f"import of {_IMPORTED:,} messages against the loop"
    return [
        Figure(f"{name}, 100 a day", _import_ratio(workspace, people=1, days=30), "{:.3f}x", at_most=0.1),
        # Each person's day is a file, which must be flushed whoever writes it.
        Figure("of 100 people, 10 a day each", _import_ratio(workspace, people=100, days=3), "{:.3f}x"),
    ]


def _import_ratio(workspace: Workspace, people: int, days: int) -> float:
    """Both run in process, and write the same messages into a new vault."""
    first_day = datetime(2025, 1, 1, 9, tzinfo=UTC)
    rows = [
        {
            "person": f"p{number % people}",
            "role": ("user", "assistant")[number // people % 2],
            "text": f"Order {number} was due on Monday, and the parcel has not come. Could you look into it?",
            "time": (first_day + timedelta(days=number * days // _IMPORTED, seconds=number)).isoformat(),
        }
        for number in range(_IMPORTED)
    ]
    file = workspace.new_folder("export") / "messages.jsonl"
    file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    with _new_vault(workspace, "loop") as looped, _new_vault(workspace, "import") as imported:
        started = time.perf_counter()
        for row in rows:
            looped.person(row["person"]).messages.add(row["text"], row["role"], time=row["time"])
        between = time.perf_counter()
        assert imported.people.import_file(file).imported == _IMPORTED
        return (time.perf_counter() - between) / (between - started)


def _new_vault(workspace: Workspace, name: str) -> vaultmem.Vault:
    return vaultmem.open_vault(vaultmem.init_vault(workspace.new_folder(name), "bench").path)


def _load(vault: vaultmem.Vault, sample: dict[str, Any]) -> dict[str, str]:
    """The text of each turn, by its name in the data. The speaker is its role."""
    talk, texts = sample["conversation"], {}
    for session in filter(re.compile(r"session_\d+").fullmatch, talk):
        when = datetime.strptime(talk[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").astimezone()
        for turn in talk[session]:
            photo = f" (photo: {turn['blip_caption']})" if turn.get("blip_caption") else ""
            texts[turn["dia_id"]] = text = " ".join(turn["text"].split()) + photo
            vault.person(sample["sample_id"]).messages.add(text, turn["speaker"], session, when)
    return texts


def _evidence_held(vault: vaultmem.Vault, sample: dict[str, Any], texts: dict[str, str]) -> list[float]:
    shares = []
    for question in sample["qa"]:
        if gold := {texts[name] for name in re.findall(r"D\d+:\d+", " ".join(question["evidence"])) if name in texts}:
            block = vault.recall(question["question"], person=sample["sample_id"], budget=BUDGET).text
            shares.append(mean(text in block for text in gold))
    return shares


def crowd(workspace: Workspace, people: int) -> Path:
    root = Path(vaultmem.init_vault(workspace.new_folder("crowd"), "bench").path)
    for number in range(people):
        folder = root / "people" / f"p{number}"
        (folder / "messages").mkdir(parents=True)
        (folder / "facts.md").write_text(f"- Lives at number {number}.\n")
        lines = (f"- Order {number}-{n} arrived late.\n" for n in range(2))
        (folder / "messages" / "2026-03-17 bench.md").write_text("".join(lines))
    return root


def _recall_seconds(roots: list[Path]) -> list[float]:
    """In process, with no watcher, and in turns, so that both meet the same noise."""
    vaults = [vaultmem.open_vault(root) for root in roots]
    times: list[list[float]] = [[] for _ in vaults]
    for vault in vaults:
        vault.index()
    for number in range(100):
        for vault, taken in zip(vaults, times, strict=True):
            started = time.perf_counter()
            vault.recall("which order arrived late?", person=f"p{number}")
            taken.append(time.perf_counter() - started)
    return [median(taken) for taken in times]
