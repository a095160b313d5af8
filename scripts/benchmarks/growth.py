"""obsidian-hub beside a vault ten times its size, whose text is varied and whose further vectors are synthetic."""

import os
import random
import re
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from benchmarks import hub
from benchmarks.chart import bar_chart
from benchmarks.process import BenchError, timed
from benchmarks.questions import QUESTIONS
from benchmarks.report import Figure, announce
from benchmarks.watching import Watched, watching
from benchmarks.workspace import Workspace

TIMES = 10
SEARCH_ROUNDS, UPDATES = 5, 30
EDITS, BURST = 10_000, 50
PROSE_WORD = re.compile(rb"(?<= )[a-z]+ ")


class Built(NamedTuple):
    vault: Path
    cache: Path
    passages: int
    seconds: float
    peak_mb: float


def measure(workspace: Workspace) -> list[Figure]:
    """obsidian-hub against ten times its size, with the watcher running; and the watcher over 10,000 edits."""
    workspace.prepare_model()
    vault, cache = workspace.unpack(hub.VAULT), workspace.new_cache()
    hub.index_hub(workspace, vault, cache)
    real = hub.embeddings_of(vault, cache)
    announce(f"Indexing the hub, and {TIMES} times as much")
    small, large = side_by_side(workspace, vault, enlarged(workspace, vault), real)
    small_recall, large_recall = (float(synthetic(workspace, b.vault, b.cache, "recall")) for b in (small, large))

    announce("Searching and updating both in turn")
    with watching(workspace, *small[:2]) as one, watching(workspace, *large[:2]) as ten:
        searches = in_turn(search_seconds, (one, ten), SEARCH_ROUNDS)
        updates = in_turn(update_seconds, (one, ten), UPDATES)
        peaks = one.peak_mb(), ten.peak_mb()

    comparisons = [
        grown("warm search", *(seconds * 1000 for seconds in searches), template="{:.1f} ms", limit=2.2),
        grown("updating one note", *(seconds * 1000 for seconds in updates), template="{:.1f} ms", limit=1.5),
        grown("index time", small.seconds, large.seconds, template="{:.1f} s", limit=TIMES),
        grown("peak memory of index", small.peak_mb, large.peak_mb, template="{:,.0f} MB", limit=2),
        grown("peak memory of watcher", *peaks, template="{:,.0f} MB", limit=2),
    ]
    if chart := os.environ.get("BENCH_CHART"):
        title = "Cost at ten times the notes (synthetic vectors), as a multiple of the cost on obsidian-hub"
        Path(chart).write_text(bar_chart(title, [ratio for *_, ratio in comparisons]), encoding="utf-8")
    return [
        Figure("passages: hub", small.passages),
        Figure("passages: ten times (synthetic vectors)", large.passages),
        Figure("share of the exact top 10: hub", small_recall, "{:.1%}"),
        Figure("share of the exact top 10: ten times", large_recall, "{:.1%}", at_least=0.98),
        *(figure for comparison in comparisons for figure in comparison),
        *under_edits(workspace),
    ]


def grown(name: str, small: float, large: float, *, template: str, limit: float) -> tuple[Figure, Figure, Figure]:
    return (
        Figure(f"{name}: hub", small, template),
        Figure(f"{name}: ten times", large, template),
        Figure(f"{name}: ratio", large / small, "{:.2f}", at_most=limit),
    )


def enlarged(workspace: Workspace, vault: Path, times: int = TIMES) -> Path:
    """The vault and its variants. Each renames the notes and drops a tenth of the words, so its passages are new."""
    root, chance = workspace.new_folder("ten-times"), random.Random(0)
    shutil.copytree(vault, root, dirs_exist_ok=True)
    for note in sorted(vault.rglob("*.md")):
        text = note.read_bytes()
        for copy in range(1, times):
            variant = root / renamed(note.relative_to(vault), copy)
            variant.parent.mkdir(parents=True, exist_ok=True)
            variant.write_bytes(PROSE_WORD.sub(lambda word: b"" if chance.random() < 0.1 else word[0], text))
    return root


def renamed(note: Path, copy: int) -> Path:
    """Under another name and top folder, but no deeper: each level is one more label on every passage."""
    top, *rest = note.with_stem(f"{note.stem} {copy}").parts
    return Path(f"{top} {copy}", *rest) if rest else Path(top)


def evict(vault: Path) -> None:
    """Drop a vault's notes from the system's cache, which would otherwise keep only the one that is read often."""
    if sys.platform == "linux":
        for note in vault.rglob("*.md"):
            with note.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def synthetic(workspace: Workspace, vault: Path, cache: Path, action: str, *arguments: Path) -> str:
    command: list[str | Path] = [sys.executable, "-P", "-m", "benchmarks.synthetic", action, vault, *arguments]
    return timed(command, workspace.environment(cache)).stdout


def build(workspace: Workspace, vault: Path, real: Path) -> Built:
    """All of a first index but the model's work, which is the same for each passage at any size."""
    cache = workspace.new_cache()
    evict(vault)
    keywords = workspace.vaultmem(vault, cache, "search", "backups", "--mode", "keyword")
    synthetic(workspace, vault, cache, "fill", real)
    rest = workspace.vaultmem(vault, cache, "index")
    return Built(
        vault, cache, rest.json()["passages"], keywords.seconds + rest.seconds, max(keywords.peak_mb, rest.peak_mb)
    )


def side_by_side(workspace: Workspace, small: Path, large: Path, real: Path) -> tuple[Built, Built]:
    """The small vault is built again and again while the large one is, so that both meet the same noise."""
    os.sync()  # Only what is on the disk can be evicted.
    with ThreadPoolExecutor(1) as beside:
        building = beside.submit(build, workspace, large, real)
        builds = [build(workspace, small, real)]
        while not building.done():
            builds.append(build(workspace, small, real))
    seconds, peak_mb = mean(built.seconds for built in builds), mean(built.peak_mb for built in builds)
    return builds[0]._replace(seconds=seconds, peak_mb=peak_mb), building.result()


def in_turn(measure_once: Callable[[Watched], float], watchers: Sequence[Watched], rounds: int) -> list[float]:
    """Each watcher's median, after a round that warms it."""
    _, *timings = [[measure_once(watched) for watched in watchers] for _ in range(1 + rounds)]
    return [median(column) for column in zip(*timings, strict=True)]


def search_seconds(watched: Watched) -> float:
    return median(watched.search(question)[0] for question in QUESTIONS)


def update_seconds(watched: Watched) -> float:
    """From saving a note to a hybrid search of its folder that returns the new text."""
    note, text = watched.vault / "Edits" / "Backups.md", f"The database is copied every night, as job {time.time_ns()}."
    note.parent.mkdir(exist_ok=True)
    time.sleep(0.15)  # The watchers finish what the last update began.
    note.write_text(text, encoding="utf-8")
    seconds, hits = watched.search("database", folder="Edits")
    if [hit.text for hit in hits] != [text]:
        raise BenchError("a search did not see the edit before it")
    return seconds


def under_edits(workspace: Workspace) -> list[Figure]:
    """On the example vault, where a leak would stand out and the index is built anew many times."""
    announce(f"Making {EDITS:,} edits")
    vault, cache, sizes = workspace.example_vault(), workspace.new_cache(), []
    workspace.full_index(vault, cache)
    with watching(workspace, vault, cache) as watched:
        for edit in range(1, EDITS + 1):
            text = f"Run {edit % 100} of day {edit // 100} passed."  # New words would fill caches that have a limit.
            (vault / f"Job {edit % BURST}.md").write_text(text, encoding="utf-8")
            if edit % BURST == 0:
                watched.search("which run passed")
                sizes.append(watched.resident_mb())
    tenth = len(sizes) // 10
    early, late = median(sizes[tenth : 2 * tenth]), median(sizes[-tenth:])
    return [
        Figure("watcher's memory: edits 1,000 to 2,000", early, "{:,.1f} MB"),
        Figure("watcher's memory: edits 9,000 to 10,000", late, "{:,.1f} MB"),
        Figure("watcher's memory: ratio", late / early, "{:.2f}", at_most=1.05),
    ]
