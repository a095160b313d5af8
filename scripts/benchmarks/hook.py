"""What a coding client waits for: the prompt hook, the tool hooks, and capturing a turn of a long transcript."""

import json
import sys
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.process import BYTES_PER_RSS_UNIT, BenchError, Run, timed
from benchmarks.report import Figure, announce
from benchmarks.transcripts import turn
from benchmarks.watching import watching
from benchmarks.workspace import VAULTMEM, Workspace

PROMPT, RECALLED = "Why did we drop Redis?", "wiki/decisions/Drop Redis.md"
PROMPT_ROUNDS, FURTHER_TURNS = 40, 9
LESSONS, TOOL_ROUNDS = 1000, 20
SMALL_MB, LARGE_MB, TOOL_OUTPUT_CHARS = 2, 200, 18_000
BARE = [sys.executable, "-c", "pass"]
PRINT_PEAK = (
    "import os, sys; _, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0); "
    "print(usage.ru_maxrss, file=sys.stderr); sys.exit(bool(status))"
)


def measure(workspace: Workspace) -> list[Figure]:
    """The hooks beside bare Python, and capture of a 200 MB transcript beside a 2 MB one."""
    return [*prompt_hook(workspace), *tool_hooks(workspace), *capture(workspace)]


def prompt_hook(workspace: Workspace) -> list[Figure]:
    announce("Timing the prompt hook")
    vault, cache = workspace.example_vault(), workspace.new_cache()
    workspace.full_index(vault, cache)
    environment = workspace.environment(cache)
    options: list[str | Path] = ["--no-sync", "--vault", vault, "--operator", "ops-laptop"]

    def hook_seconds() -> float:
        """A new session each time, since a conversation is not told the same twice."""
        event = {"session_id": str(uuid.uuid4()), "cwd": str(workspace.root), "prompt": PROMPT}
        stdin = json.dumps(event).encode()
        timed([VAULTMEM, "hook", "session-start", *options], environment, workspace.root, stdin=stdin)
        run = timed([VAULTMEM, "hook", "prompt", *options], environment, workspace.root, stdin=stdin)
        if RECALLED not in run.stdout or "mode only" in run.stdout:
            raise BenchError(f"the hook did not recall {RECALLED} by a hybrid search: {run.stdout}")
        return run.seconds

    with watching(workspace, vault, cache):
        _, *rounds = [(timed(BARE, environment).seconds, hook_seconds()) for _ in range(1 + PROMPT_ROUNDS)]
    bare, hook = map(median, zip(*rounds, strict=True))
    return [
        Figure("python -c pass", bare * 1000, "{:.1f} ms"),
        Figure("prompt hook", hook * 1000, "{:.1f} ms"),
        Figure("prompt hook: times bare Python", hook / bare, "{:.1f}", at_most=6),
    ]


def tool_hooks(workspace: Workspace) -> list[Figure]:
    announce(f"Timing the tool hooks with {LESSONS:,} lessons")
    vault, cache, folder = workspace.example_vault(), workspace.new_cache(), workspace.new_folder("repository")
    for number in range(LESSONS):
        triggers = f'commands: ["git task{number}*--force*"]\npaths: ["src/part{number}/**/*.py"]'
        (vault / f"lessons/rule-{number}.md").write_text(f"---\n{triggers}\n---\nFollow rule {number}.\n")
    workspace.full_index(vault, cache)
    environment = workspace.environment(cache)

    def hook(event: str, session: str, tool: str, **given: str) -> Run:
        payload = {"session_id": session, "cwd": str(folder), "tool_name": tool, "tool_input": given}
        command: list[str | Path] = [VAULTMEM, "hook", event, "--no-sync", "--vault", vault]
        return timed(command, environment, folder, stdin=json.dumps(payload).encode())

    def one_round(session: str) -> tuple[float, ...]:
        hook("session-start", session, "")
        first, before = (hook("before-tool", session, "Bash", command="git status && make test") for _ in range(2))
        after = hook("after-tool", session, "Read", file_path=f"{folder}/src/other/app.py")
        stop = hook("before-tool", session, "Bash", command="git task7 --force")
        if first.stdout or before.stdout or after.stdout or "Follow rule 7." not in stop.stdout:
            raise BenchError(f"the tool hooks did not stop just the one command: {stop.stdout}")
        return timed(BARE, environment).seconds, before.seconds, after.seconds, first.seconds, stop.seconds

    with watching(workspace, vault, cache):
        rounds = [one_round(str(uuid.uuid4())) for _ in range(TOOL_ROUNDS)]
    bare, before, after, first, stop = map(median, zip(*rounds, strict=True))
    return [
        Figure("tool hook that matches nothing", before * 1000, "{:.1f} ms"),
        Figure("before a call that matches nothing: times bare Python", before / bare, "{:.1f}", at_most=3),
        Figure("after such a call: times bare Python", after / bare, "{:.1f}", at_most=3),
        Figure("a turn's first call: times bare Python", first / bare, "{:.1f}"),
        Figure("a call that is stopped: times bare Python", stop / bare, "{:.1f}"),
    ]


def with_own_peak(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Run:
    """Through a small launcher: a child's peak starts from its parent's, and this process is larger than a capture."""
    run = timed([sys.executable, "-S", "-c", PRINT_PEAK, *command], environment)
    return replace(run, peak_mb=int(run.stderr.split()[-1]) * BYTES_PER_RSS_UNIT / 1e6)


class Session:
    """A transcript that grows, and a vault of its own."""

    def __init__(self, workspace: Workspace) -> None:
        self._environment = workspace.environment(workspace.new_cache(with_models=False))
        self._vault = workspace.example_vault()
        self._transcript = workspace.new_folder("transcript") / "session.jsonl"
        self.turns = 0

    def capture_more(self, size: int, runner: Callable[..., Run] = timed) -> Run:
        """Add turns of at least `size` bytes in all, and capture them."""
        before = self.turns
        with self._transcript.open("ab") as file:
            while size > 0:
                size -= file.write(turn(self.turns, f"Why did job {self.turns} hang?", TOOL_OUTPUT_CHARS).encode())
                self.turns += 1
        command = [VAULTMEM, "capture", self._transcript, "--vault", self._vault, "--operator", "ops", "--json"]
        run = runner(command, self._environment)
        if run.json()["captured"] != self.turns - before:
            raise BenchError(f"of {self.turns - before} new turns, capture reported: {run.stdout}")
        return run


def capture(workspace: Workspace) -> list[Figure]:
    announce(f"Capturing transcripts of {SMALL_MB} MB and {LARGE_MB} MB")
    short, long = Session(workspace), Session(workspace)
    small, large = (
        short.capture_more(SMALL_MB * 10**6, with_own_peak),
        long.capture_more(LARGE_MB * 10**6, with_own_peak),
    )
    if small.peak_mb <= with_own_peak(BARE).peak_mb:
        raise BenchError("a capture's peak memory is no more than bare Python's, so it was not measured")
    turns = long.turns
    rounds = [(short.capture_more(1).seconds, long.capture_more(1).seconds) for _ in range(FURTHER_TURNS)]
    after_small, after_large = map(median, zip(*rounds, strict=True))
    return [
        Figure(f"capture of {LARGE_MB} MB: turns", turns),
        Figure(f"capture of {LARGE_MB} MB: time", large.seconds, "{:.1f} s"),
        Figure(f"peak memory: {SMALL_MB} MB", small.peak_mb, "{:.1f} MB"),
        Figure(f"peak memory: {LARGE_MB} MB", large.peak_mb, "{:.1f} MB"),
        Figure("peak memory: ratio", large.peak_mb / small.peak_mb, "{:.2f}", at_most=1.5),
        Figure(f"one further turn: {SMALL_MB} MB", after_small * 1000, "{:.0f} ms"),
        Figure(f"one further turn: {LARGE_MB} MB", after_large * 1000, "{:.0f} ms"),
        Figure("one further turn: ratio", after_large / after_small, "{:.2f}", at_most=1.5),
    ]
