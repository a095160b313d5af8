"""A team's vault after some days of work. Its words are those of real turns, with a tenth of them dropped at random."""

import json
import lzma
import random
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

from benchmarks.workspace import SHARED
from vaultmem import init_vault
from vaultmem.entries.entry import Entry, new_id, render
from vaultmem.notes.text import as_text
from vaultmem.writing.secrets import without_secrets

DAYS, TURNS, LESSONS, NOTES, COMMITS = 360, 60_000, 400, 1500, 6000
"""Of a year."""
OPERATORS = ("ana", "ben", "cleo", "dev", "eli", "fay", "gus", "hal")
PROJECTS = ("shop", "billing", "portal", "mobile", "infra")
FOLDERS = ("decisions", "standards", "tasks", *["guides"] * 7)
ASKED_CHARS, CONCLUDED_CHARS, FILES = 1000, 2000, 20

Said = tuple[str, str, list[str]]
"""A prompt, its reply, and the files that it touched."""
Write = tuple[datetime, str, str, str]
"""When, by whom, which file, and its text."""


class Year:
    def __init__(self, share: float) -> None:
        """`share` is of a year."""
        data = json.loads(lzma.decompress((SHARED / "data/sessions-real.json.xz").read_bytes()))
        self._sessions = [list(map(said, turns)) for turns in data["history"].values()]
        self._replies = [reply for turns in self._sessions for _, reply, _ in turns if len(reply) > 600]
        self._share, self._chance = share, random.Random(0)
        self._end = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=3)

    def write(self, root: Path, *, with_turns: bool = True) -> Path:
        init_vault(root, OPERATORS[0])
        writes = [*self._notes(), *self._lessons()]
        commit(root, sorted([*writes, *(self._turns() if with_turns else ())]), round(COMMITS * self._share))
        return root

    def _moments(self, of_a_year: int) -> list[datetime]:
        count, span = round(of_a_year * self._share), timedelta(days=DAYS * self._share)
        return [self._end - span * (count - number) / count for number in range(count)]

    def _varied(self, text: str) -> str:
        return re.sub(r"(?<= )[a-z]+ ", lambda word: "" if self._chance.random() < 0.1 else word[0], text)

    def _prose(self, chars: int) -> str:
        reply = re.sub(r"[`#*\[\]]", "", self._varied(self._chance.choice(self._replies)))
        return as_text(reply[:chars])

    def _notes(self) -> Iterator[Write]:
        for project in PROJECTS:
            yield self._moments(NOTES)[0], OPERATORS[0], f"wiki/projects/{project}.md", self._prose(1500)
        for number, time in enumerate(self._moments(NOTES)):
            project, folder = self._chance.choice(PROJECTS), FOLDERS[number % len(FOLDERS)]
            status = "status: done\n" if folder == "tasks" and time < self._end - timedelta(days=30) else ""
            links = f"Part of [[{project}]]. See [[Note {self._chance.randrange(number + 1)}]]."
            text = f"---\ndate: {time:%F}\nproject: {project}\n{status}---\n{self._prose(2000)}\n\n{links}\n"
            yield time, self._chance.choice(OPERATORS), f"wiki/{folder}/Note {number}.md", text

    def _lessons(self) -> Iterator[Write]:
        for number, time in enumerate(self._moments(LESSONS)):
            head = (
                f"---\ntype: lesson\nstatus: active\ndate: {time:%F}\nproject: {self._chance.choice(PROJECTS)}\n---\n"
            )
            rule = " ".join(self._prose(120).split())
            body = f"{rule}\n\n## Why\n\n{self._prose(200)}\n\n## How to apply\n\n{self._prose(200)}\n"
            yield time, self._chance.choice(OPERATORS), f"lessons/rule-{number}.md", head + body

    def _turns(self) -> Iterator[Write]:
        moments = iter(self._moments(TURNS))
        for number, turns in enumerate(cycle(self._sessions)):
            operator, project = self._chance.choice(OPERATORS), self._chance.choice(PROJECTS)
            session, time = new_id("session", str(number)), None
            for at, ((asked, reply, files), time) in enumerate(zip(turns, moments, strict=False)):
                text = f"**Asked:** {self._varied(asked)}\n**Concluded:** {self._varied(reply)}"
                text += f"\n**Files:** {', '.join(files)}" if files else ""
                fields = {"source": f"claude-code:{session}/{at}", "offset": at, "records": 1, "digest": new_id(text)}
                entry = Entry(
                    new_id(session, str(at)), text, f"{time:%FT%T+00:00}", operator, None, project, (), fields
                )
                yield time, operator, f"operators/{operator}/sessions/{time:%F} {operator}.md", render(entry)
            if not time:
                return
            line = Entry(new_id(session), f"Worked on [[{project}]].", f"{time:%FT%T+00:00}", operator, None, project)
            yield time, operator, f"operators/{operator}/log/{time:%Y-%m}.md", render(line)


def said(turn: dict) -> Said:  # type: ignore[type-arg]
    files = dict.fromkeys(call[1] for call in turn["calls"] if call[0] in ("Read", "Edit", "Write"))
    asked, reply = turn["prompt"][:ASKED_CHARS], (turn["reply"] or "Done.")[:CONCLUDED_CHARS]
    return without_secrets(asked), without_secrets(reply), list(files)[:FILES]


def commit(root: Path, writes: list[Write], commits: int) -> None:
    """The writes in their order, spread over so many commits. A second write to a file appends."""
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", str(root)]
    subprocess.run([*git, "add", "-A"], check=True)
    subprocess.run([*git, "commit", "-qm", "Start"], check=True)
    branch = subprocess.run([*git, "symbolic-ref", "HEAD"], check=True, capture_output=True, text=True).stdout.strip()
    files: dict[str, bytes] = defaultdict(bytes)
    with subprocess.Popen([*git, "fast-import", "--quiet"], stdin=subprocess.PIPE) as importing:
        assert importing.stdin
        parent = f"from {branch}^0\n"
        for number in range(commits):
            if not (some := writes[number * len(writes) // commits : (number + 1) * len(writes) // commits]):
                continue
            time, operator, *_ = some[-1]
            head = f"commit {branch}\ncommitter {operator} <t@example.com> {time.timestamp():.0f} +0000\ndata 4\nEdit\n"
            importing.stdin.write((head + parent).encode())
            parent = ""
            for _, _, path, text in some:
                files[path] += text.encode(errors="replace")
            for path in dict.fromkeys(path for _, _, path, _ in some):
                importing.stdin.write(f"M 100644 inline {path}\ndata {len(files[path])}\n".encode() + files[path])
    subprocess.run([*git, "reset", "-q", "--hard"], check=True)
