"""What `list` and `activity` cost on a large vault with a history, counted in searches."""

import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import vaultmem
from benchmarks.hub import VAULT
from benchmarks.process import BenchError, timed
from benchmarks.report import Figure, announce
from benchmarks.watching import watching
from benchmarks.workspace import Workspace
from vaultmem.backends.local import ask_watcher

ROUNDS, COMMITS, OPERATORS, LOG_LINES = 11, 200, ("ana", "ben", "cy"), 40
MOST_SEARCHES = 5
NO_MODEL = 'format = 1\n[model]\nprovider = "openai"\nname = "none"\n'
SEARCH = ("search", {"query": "how do I publish my notes as a website", "mode": "keyword"})
CALLS: tuple[tuple[str, dict[str, str]], ...] = (
    ("list", {}),
    ("list", {"where": "publish=true", "sort": "title"}),
    ("list", {"sort": "aliases"}),
    ("list", {"kind": "checkbox"}),
    ("activity", {}),
    ("activity", {"since": "last week"}),
    ("activity", {"about": "dataview"}),
)


def measure(workspace: Workspace) -> list[Figure]:
    """list and activity on obsidian-hub with a watcher, against a keyword search, which is the cheapest."""
    vault, cache = workspace.unpack(VAULT), workspace.new_cache()
    announce("Giving it a history")
    (vault / "vaultmem.toml").write_text(NO_MODEL)
    with patch.dict(os.environ, workspace.environment(cache), clear=True):
        add_history(vault)
    workspace.vaultmem(vault, cache, "list")
    announce("Timing")
    as_command: list[list[float]] = [[] for _ in (SEARCH, *CALLS)]
    on_socket: list[list[float]] = [[] for _ in (SEARCH, *CALLS)]
    with watching(workspace, vault, cache, is_hybrid=False) as watched:
        for _ in range(ROUNDS):
            for place, (operation, arguments) in enumerate((SEARCH, *CALLS)):
                as_command[place].append(workspace.vaultmem(vault, cache, *words_of(operation, arguments)).seconds)
                with patch.dict(os.environ, watched.environment, clear=True):
                    on_socket[place].append(call_seconds(vault, operation, arguments))
    return [*figures_of("command", as_command, MOST_SEARCHES), *figures_of("socket alone", on_socket, None)]


def figures_of(how: str, seconds: list[list[float]], at_most: float | None) -> list[Figure]:
    search, *others = map(median, seconds)
    names = (" ".join(words_of(*call)) for call in CALLS)
    ratios = (
        Figure(f"{how}: {name}", own / search, "{:.1f} searches", at_most=at_most)
        for name, own in zip(names, others, strict=True)
    )
    return [Figure(f"{how}: a search", search * 1000, "{:.1f} ms"), *ratios]


def words_of(operation: str, arguments: dict[str, Any]) -> list[str]:
    return [operation, *(value if name == "query" else f"--{name}={value}" for name, value in arguments.items())]


def call_seconds(vault: Path, operation: str, arguments: dict[str, Any]) -> float:
    started = time.perf_counter()
    result = ask_watcher(vault, operation, arguments)
    seconds = time.perf_counter() - started
    if not any(getattr(result, field, None) for field in ("hits", "notes", "events")):
        raise BenchError(f"the watcher found nothing for {operation} {arguments}")
    return seconds


def add_history(root: Path) -> None:
    """An import, then a commit of one note every six hours until now, and each operator's log."""
    vaultmem.init_vault(root, OPERATORS[0])
    notes = sorted(root.rglob("*.md"))
    git = ["git", "-C", str(root), "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    timed([*git, "add", "-A"])
    for left in range(COMMITS, -1, -1):
        with notes[left * len(notes) // (COMMITS + 1)].open("a", encoding="utf-8") as note:
            note.write("\nEdited.\n")
        timed([*git, "commit", "-qam", "Edit", f"--date={datetime.now(UTC) - timedelta(hours=6 * left):%FT%TZ}"])
    for operator in OPERATORS:
        with vaultmem.open_vault(root, operator) as vault:
            for number in range(LOG_LINES):
                vault.log.add(f"Checked plugin {number}, and compared it with Dataview.")
