"""What a connected repository costs a prompt: characters on routine prompts, and time behind a long history."""

import json
import lzma
import subprocess
import uuid
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from statistics import mean, median

from benchmarks.process import BenchError, Run, timed
from benchmarks.report import Figure, announce
from benchmarks.watching import watching
from benchmarks.workspace import CHECKOUT, SHARED, VAULTMEM, Workspace

ROUTINE = (
    *("ok commit", "undo that", "yes", "push it", "run the tests", "commit this and push", "looks good, go ahead"),
    *("fix the lint errors", "open a pull request for this", "are all tests passing?", "try again", "git status"),
    *(
        "rebase on main and resolve the conflicts",
        "what did you change?",
        "thanks, that works",
        "revert the last change",
    ),
    *("can you review the changes in this branch?", "continue", "make the commit message shorter", "is it done?"),
)
LONG_HISTORY, ROUNDS = 14_000, 3
Message = tuple[str, str]
"""A commit's time and its text."""


def measure(workspace: Workspace) -> list[Figure]:
    """A connected repository's docs and commits: what routine prompts get, and the first prompt's time."""
    data = json.loads(lzma.decompress((SHARED / "data/repository.json.xz").read_bytes()))
    messages = [(commit["time"], commit["message"]) for commit in data["commits"]]
    real, own = made_of(workspace, data["files"], messages), workspace.new_folder("own") / "own"
    subprocess.run(["git", "clone", "--quiet", CHECKOUT, own], check=True)
    figures = [routine(workspace, "a real repository", real), routine(workspace, "this repository", own)]
    announce(f"Timing the first prompt after {len(messages):,} and {LONG_HISTORY:,} commits")
    many = [
        (time, f"{text}\n\nPart {at}.") for at in range(LONG_HISTORY) for time, text in [messages[at % len(messages)]]
    ]
    large, question = made_of(workspace, data["files"], many), title_of(next(iter(data["files"].values())))
    rounds = [[first_prompt(workspace, each, question) for each in (real, large)] for _ in range(ROUNDS)]
    short, long = map(median, zip(*rounds, strict=True))
    return [
        *figures,
        Figure(f"session's start and first prompt: {len(messages):,} commits", short, "{:.2f} s"),
        Figure(f"the same with {LONG_HISTORY:,}: ratio", long / short, "{:.2f}", at_most=1.5),
    ]


def made_of(workspace: Workspace, files: dict[str, str], messages: Iterable[Message]) -> Path:
    """The commits are empty but for the last, which has the files."""

    def sized(text: str) -> str:
        return f"data {len(text.encode())}\n{text}\n"

    stream = [
        f"commit refs/heads/main\ncommitter a <a@example.com> {datetime.fromisoformat(time).timestamp():.0f} +0000\n"
        + sized(text)
        for time, text in messages
    ]
    stream += (f"M 100644 inline {path}\n{sized(text)}" for path, text in files.items())
    folder = workspace.new_folder("repository")
    for arguments, given in (
        (["init", "-b", "main"], ""),
        (["fast-import"], "".join(stream)),
        (["reset", "--hard"], ""),
    ):
        subprocess.run(["git", *arguments, "--quiet"], cwd=folder, input=given.encode(), check=True)
    return folder


def title_of(record: str) -> str:
    return next(line for line in record.splitlines() if line.startswith("title: ")).removeprefix("title: ")


class Connected:
    """A new vault, with one repository connected."""

    def __init__(self, workspace: Workspace, repository: Path) -> None:
        self.vault, self.cache = workspace.new_folder("team") / "vault", workspace.new_cache()
        self._repository, self._environment = repository, workspace.environment(self.cache)
        self._environment["CLAUDE_CONFIG_DIR"] = str(workspace.new_folder("claude"))
        self.run("init", self.vault)
        self.run("connect", "claude-code", "--no-sync", "--vault", self.vault)

    def run(self, *arguments: str | Path, **event: str) -> Run:
        stdin = json.dumps({"cwd": str(self._repository), **event}).encode()
        return timed([VAULTMEM, *arguments], self._environment, self._repository, stdin=stdin)

    def opening(self, prompt: str) -> tuple[float, str]:
        """How long a new session's start and its first prompt take, and what that prompt is given."""
        session, options = str(uuid.uuid4()), ("--no-sync", "--vault", self.vault)
        start = self.run("hook", "session-start", *options, session_id=session)
        first = self.run("hook", "prompt", *options, session_id=session, prompt=prompt)
        return start.seconds + first.seconds, json.loads(first.stdout)["hookSpecificOutput"]["additionalContext"]


def routine(workspace: Workspace, name: str, repository: Path) -> Figure:
    announce(f"Giving routine prompts in {name}")
    connected = Connected(workspace, repository)
    connected.run("index", "--vault", connected.vault)
    with watching(workspace, connected.vault, connected.cache):
        texts = [connected.opening(prompt)[1] for prompt in ROUTINE]
    return Figure(f"{name}: characters for a routine prompt", mean(map(len, texts)), at_most=300)


def first_prompt(workspace: Workspace, repository: Path, question: str) -> float:
    """Right after `connect`, while the watcher reads the history."""
    connected = Connected(workspace, repository)
    with watching(workspace, connected.vault, connected.cache):
        seconds, text = connected.opening(f"What did we decide on {question}?")
    if "In this repository" not in text:
        raise BenchError(f"the first prompt got nothing of the repository: {text}")
    return seconds
