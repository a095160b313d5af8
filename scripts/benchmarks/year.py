"""A team's vault after a year, beside one a tenth of its size."""

import json
import os
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil

from benchmarks.growth import synthetic
from benchmarks.hub import embeddings_of
from benchmarks.process import BenchError, Run, timed
from benchmarks.report import Figure, announce
from benchmarks.watching import watching
from benchmarks.workspace import VAULTMEM, Workspace
from benchmarks.year_vault import Year
from vaultmem import init_vault, open_vault
from vaultmem.base.search_results import STILL_BUILDING

ROUNDS, SECONDS_BETWEEN_PROMPTS, QUIET_SECONDS = 5, 3, 30
LINKS = (1000, 10_000)


class Clone(NamedTuple):
    workspace: Workspace
    vault: Path
    cache: Path

    def command(self, *arguments: str) -> list[str | Path]:
        return [VAULTMEM, *arguments, "--vault", self.vault, "--project", "shop"]

    def run(self, *arguments: str) -> Run:
        """`doctor` rightly fails synthetic vectors, and `lint` may fail real turns."""
        environment, may_fail = self.workspace.environment(self.cache), arguments[0] in ("doctor", "lint")
        run = timed(self.command(*arguments, "--json"), environment, self.workspace.root, may_fail=may_fail)
        if "error" in run.json():
            raise BenchError(run.stdout)
        return run

    def hook(self, event: str, **fields: str) -> Run:
        stdin = json.dumps({"session_id": str(uuid.uuid4()), "cwd": str(self.workspace.root), **fields}).encode()
        command = self.command("hook", event, "--no-sync")
        return timed(command, self.workspace.environment(self.cache), self.workspace.root, stdin)


def measure(workspace: Workspace) -> list[Figure]:
    """A year of a team's turns: a new clone's first build, the daily commands, forgetting, memory, and many links."""
    workspace.prepare_model()
    announce("Writing the vaults")
    notes, year, tenth = (
        Clone(workspace, Year(share).write(workspace.new_folder("team"), with_turns=with_turns), workspace.new_cache())
        for share, with_turns in ((1, False), (1, True), (0.1, True))
    )
    figures = newcomer(notes, year)
    tenth.run("search", "hook", "--mode", "keyword")
    for clone in (year, tenth):
        synthetic(workspace, clone.vault, clone.cache, "fill", embeddings_of(notes.vault, notes.cache))
        clone.run("index")
    with watching(*tenth) as watcher:
        with watching(*year):
            figures += daily(tenth, year)
        figures += beside_a_watcher(tenth, watcher.pid)
    return [*figures, moving(workspace)]


def newcomer(notes: Clone, year: Clone) -> list[Figure]:
    announce("Building a new clone's index, while prompts come")
    (alone, _), (with_past, answers) = first_build(notes), first_build(year)
    since_lessons = answers[answers.index(True) :] if True in answers else answers
    return [
        Figure("lessons and wiki answer in hybrid mode: with no past", alone, "{:.0f} s"),
        Figure("the same with a year of turns: ratio", with_past / alone, "{:.2f}", at_most=1.5, aim=1.1),
        Figure("prompts during that build", len(since_lessons), at_least=3),
        Figure("those that got only the date", since_lessons.count(False), at_most=0),
    ]


def first_build(clone: Clone) -> tuple[float, list[bool]]:
    """The seconds until the notes have their vectors, and whether each prompt got a lesson, until all is read."""
    lessons = (file.read_text(encoding="utf-8") for file in sorted(clone.vault.glob("lessons/*.md")))
    rule = next(text for text in lessons if "project: shop" in text).split("---\n")[2].partition("\n")[0]
    started, seconds, answers, is_building = time.monotonic(), 0.0, [], True
    with watching(*clone, is_hybrid=False):
        while is_building or not seconds:
            time.sleep(SECONDS_BETWEEN_PROMPTS)
            answers.append("<vault-memory>" in clone.hook("prompt", prompt=rule).stdout)
            found = clone.run("search", rule, "--folder", "lessons", "--folder", "wiki").json()
            is_building = STILL_BUILDING in found["warnings"]
            seconds = seconds or (time.monotonic() - started if found["mode"] == "hybrid" else 0.0)
    return seconds, answers


def daily(tenth: Clone, year: Clone) -> list[Figure]:
    """Whole processes, each after one more line in the log."""
    announce("Timing the daily commands")
    commands: list[tuple[str, float | None, Callable[[Clone], Run]]] = [
        ("the session-start hook", 1.5, lambda clone: clone.hook("session-start")),
        ("activity --by", 2, lambda clone: clone.run("activity", "--by", "ben")),
        ("links", 2, lambda clone: clone.run("links", "wiki/projects/shop")),
        ("doctor", 2, lambda clone: clone.run("doctor")),
        ("a second lint", 2, lambda clone: clone.run("lint")),
        ("the same after an edit of a note too", None, lint_after_an_edit),
    ]

    def after_a_change(clone: Clone, command: Callable[[Clone], Run]) -> float:
        clone.run("log", "add", f"Checked job {uuid.uuid4().hex[:6]}.")
        time.sleep(0.3)
        return command(clone).seconds

    for clone in (tenth, year):  # Each lint embeds the openings of only so many notes.
        while any("not compared by meaning yet" in warning for warning in clone.run("lint").json()["warnings"]):
            pass
    figures = []
    for name, limit, command in commands:
        _, *rounds = [[after_a_change(clone, command) for clone in (tenth, year)] for _ in range(1 + ROUNDS)]
        small, large = map(median, zip(*rounds, strict=True))
        figures.append(Figure(f"{name}: a tenth", small, "{:.2f} s"))
        figures.append(Figure(f"{name}: ratio", large / small, "{:.2f}", at_most=limit, aim=1.1 if limit else None))
    return figures


def lint_after_an_edit(clone: Clone) -> Run:
    """The note gets a new first sentence, so it is compared with all others again."""
    note = clone.vault / "wiki/projects/portal.md"
    note.write_text(f"Job {uuid.uuid4().hex[:6]} is done. {note.read_text(encoding='utf-8')}", encoding="utf-8")
    time.sleep(0.3)
    return clone.run("lint")


def beside_a_watcher(clone: Clone, watcher: int) -> list[Figure]:
    announce("Searching and forgetting through eight MCP servers")
    with ExitStack() as stack:
        servers = [stack.enter_context(mcp_server(clone)) for _ in range(8)]

        def search_in_all() -> None:
            for server in servers:
                ask(server, "tools/call", name="search", arguments={"query": "how are checkpoints stored"})

        def megabytes() -> float:
            processes = map(psutil.Process, (watcher, *(server.pid for server in servers)))
            return sum(process.memory_full_info().pss for process in processes) / 1e6

        search_in_all()
        after_reading = megabytes()
        for server in servers:
            ask(server, "tools/call", name="log_add", arguments={"text": "Looked up the checkpoints."})
        after_writing = megabytes()
        (pointer,) = clone.cache.glob("indexes/*/current")
        generations, last_change = {pointer.read_text()}, time.monotonic()
        clone.run("forget", clone.run("log", "show").json()["entries"][-1]["id"])
        while time.monotonic() - last_change < QUIET_SECONDS:
            search_in_all()
            time.sleep(0.5)
            if any(pointer.parent.glob("rebuilding/*")) or not pointer.exists():
                last_change = time.monotonic()
            else:
                generations.add(pointer.read_text())
    return [
        Figure("memory of eight MCP servers and a watcher", after_reading, "{:,.0f} MB", at_most=650, aim=400),
        Figure("the same once each has written too", after_writing, "{:,.0f} MB"),
        Figure("rebuilds for one forget", len(generations) - 1, at_most=1, aim=0),
    ]


@contextmanager
def mcp_server(clone: Clone) -> Iterator["subprocess.Popen[bytes]"]:
    environment = clone.workspace.environment(clone.cache)
    with subprocess.Popen(
        clone.command("mcp"), env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        ask(
            server,
            "initialize",
            protocolVersion="2025-06-18",
            capabilities={},
            clientInfo={"name": "b", "version": "1"},
        )
        assert server.stdin
        server.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        yield server


def ask(server: "subprocess.Popen[bytes]", method: str, **parameters: Any) -> None:
    assert server.stdin and server.stdout
    server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}).encode() + b"\n")
    server.stdin.flush()
    reply = json.loads(server.stdout.readline())
    if reply.get("result", {"isError": True}).get("isError"):
        raise BenchError(f"an MCP server answered {reply}")


def moving(workspace: Workspace) -> Figure:
    """In process, so that the start of Python hides nothing."""
    os.environ.update(workspace.environment(workspace.new_cache()))

    def seconds(links: int) -> float:
        root = Path(init_vault(workspace.new_folder("links")).path)
        (root / "Old.md").write_text("A note.")
        (root / "Hub.md").write_text("".join(f"- Item {number} is in [[Old]].\n" for number in range(links)))
        with open_vault(root) as vault:
            started = time.perf_counter()
            vault.notes.move("Old", "New")
            return time.perf_counter() - started

    few, many = map(median, zip(*([seconds(links) for links in LINKS] for _ in range(ROUNDS)), strict=True))
    return Figure("note move at ten times the links: ratio", many / few, "{:.1f}", at_most=10)
