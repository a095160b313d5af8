"""A team that does everything in random order, against a model of which texts must survive.

`python -m tests.sync.model OPERATIONS` runs it for long, as `scripts/bench sync` does. In every other team of
that run, one clone is on the last release.
"""

import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle
from pathlib import Path
from random import Random

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from tests.sync.release import MISSING, ReleaseMachine, unpack_release
from tests.sync.team import Team, before, git, settle

OPERATORS = ("ana", "ben", "cho", "dee", "ana")
TEXT = re.compile(r"text-\d+-end")
REMOTE_LIMIT = 200_000
STRAYS = {
    ".obsidian/plugins/x/data.json": '{"apiKey": "sk-proj-a1B2c3D4a1B2c3D4a1B2c3D4"}',
    ".obsidian/workspace.json": "{}",
    "node_modules/x/index.js": "",
    "talk.mp4": Random(0).randbytes(REMOTE_LIMIT + 1000),
}
"""Files that must never reach the remote, and must hold nothing else back."""

ACTIONS = {
    "write": 8,
    "edit_by_hand": 3,
    "replace_text": 2,
    "delete_note": 1,
    "rename_note": 2,
    "add_property": 2,
    "add_or_remove_stray_file": 1,
    "sync_with_a_note_in_the_cloud": 1,
    "sync_from_three_threads": 1,
    "forget": 2,
    "lose_or_regain_network": 1,
    "sync": 4,
    "sync_while_writing": 2,
    "sync_killed": 3,
}
NOT_IN_THE_RELEASE = ("sync_from_three_threads",)
"""Its one process takes one call at a time."""


class TeamModel(RuleBasedStateMachine):
    def __init__(self, counts, salt, release):
        super().__init__()
        self.counts, self.salt = counts, salt
        self.team = Team(Path(tempfile.mkdtemp()).resolve())
        self.machines = [self.team.found(OPERATORS[0])]
        self.machines += (self.team.join(name, f"{name}-{n}") for n, name in enumerate(OPERATORS[1:]))
        if release:
            self.machines[-1] = ReleaseMachine(self.machines[-1], release)
        self.current = [machine for machine in self.machines if not isinstance(machine, ReleaseMachine)]
        git(self.team.remote, "config", "receive.maxInputSize", REMOTE_LIMIT)
        for machine in self.machines:
            self.network(machine).symlink_to(self.team.remote)
            machine.git("remote", "set-url", "origin", self.network(machine))
        self.kept, self.forgotten, self.serial = set(), set(), count()

    def network(self, machine):
        return self.team.folder / f"{machine.root.name}.link"

    def new_text(self):
        self.kept.add(text := f"text-{next(self.serial)}-end")
        return text

    def wiki_note(self, machine, random):
        notes = sorted(machine.root.glob("wiki/*.md"))
        return f"wiki/{random.choice(notes).name}" if notes else None

    @rule(drawn=st.integers())
    def act(self, drawn):
        # hypothesis likes to repeat a draw, which alone would repeat one action for a whole run.
        random = Random(f"{self.salt} {next(self.serial)} {drawn}")
        [action] = random.choices(list(ACTIONS), list(ACTIONS.values()))
        self.counts.update(["operations", action.replace("_", " ")])
        machine = random.choice(self.current if action in NOT_IN_THE_RELEASE else self.machines)
        if machine not in self.current:
            self.counts["operations by the release"] += 1
        getattr(self, action)(machine, random)

    def write(self, machine, random):
        vault, text, path = machine.vault, self.new_text(), f"wiki/{random.choice('abc')}.md"
        match random.randrange(3):
            case 0:
                vault.hot.set(random.choice("xy"), text)
            case 1:
                vault.log.add(text)
            case _ if (machine.root / path).exists():
                vault.notes.append(path, text)
            case _:
                vault.notes.write(path, f"{text}\n")

    def edit_by_hand(self, machine, random):
        path = random.choice([self.wiki_note(machine, random) or "Note.md", f"operators/{machine.operator}/log/old.md"])
        lines = machine.read(path).splitlines(keepends=True) if (machine.root / path).exists() else []
        is_log = path.startswith("operators")
        body = lines.index("---\n", 1) + 1 if lines[:1] == ["---\n"] else 0
        lines.insert(len(lines) if is_log else random.randint(body, len(lines)), f"- {self.new_text()}\n")
        machine.put({path: "".join(lines)})

    def replace_text(self, machine, random):
        if (path := self.wiki_note(machine, random)) and (texts := TEXT.findall(machine.read(path))):
            old = random.choice(texts)
            if texts.count(old) == 1:
                machine.vault.notes.edit(path, old, self.new_text())
                self.kept.discard(old)

    def delete_note(self, machine, random):
        if path := self.wiki_note(machine, random):
            self.kept -= set(TEXT.findall(machine.read(path)))
            machine.vault.notes.delete(path)

    def rename_note(self, machine, random):
        old, new = self.wiki_note(machine, random), f"wiki/{random.choice('abcdef')}.md"
        if not old or (machine.root / new).exists():
            return
        if random.randrange(2):
            machine.vault.notes.move(old, new)
        else:
            (machine.root / old).rename(machine.root / new)

    def add_property(self, machine, random):
        if path := self.wiki_note(machine, random):
            machine.vault.notes.set(path, f"key{next(self.serial)}", self.new_text())

    def add_or_remove_stray_file(self, machine, random):
        path = random.choice(list(STRAYS))
        if (machine.root / path).exists():
            (machine.root / path).unlink()
        else:
            machine.put({path: STRAYS[path]})

    def forget(self, machine, random):
        vault = machine.vault
        if entries := sorted((*vault.hot.show().entries, *vault.log.show().entries), key=lambda entry: entry.text):
            entry = random.choice(entries)
            vault.forget(entry.id)
            self.forgotten.add(entry.text)

    def lose_or_regain_network(self, machine, random):
        offline = [other for other in self.machines if not self.network(other).exists()]
        if len(offline) > 1 or machine in offline:
            self.network(random.choice(offline)).symlink_to(self.team.remote)
        else:
            self.network(machine).unlink()

    def sync(self, machine, random):
        report = machine.sync()
        assert report.delivered == self.network(machine).exists(), report
        self.counts["conflict copies"] += len(report.conflicts)

    def sync_with_a_note_in_the_cloud(self, machine, random):
        self.sync(machine, random)
        if path := self.wiki_note(machine, random):
            note = machine.root / path
            placeholder = note.rename(note.with_name(f".{note.name}.icloud"))
            self.sync(machine, random)
            if note.exists():
                placeholder.unlink()
            else:
                placeholder.rename(note)

    def sync_from_three_threads(self, machine, random):
        texts = [self.new_text() for _ in range(3)]
        with ThreadPoolExecutor(3) as pool:
            receipts = list(pool.map(lambda text: machine.vault.log.add(text, sync=True), texts))
        for text, receipt in zip(texts, receipts, strict=True):
            assert receipt.synced == self.network(machine).exists(), receipt
            assert not receipt.synced or text in self.team.read(receipt.path)

    def sync_while_writing(self, machine, random):
        rival = random.choice([other for other in self.machines if other is not machine])
        command, action = random.choice(
            [
                ("fetch", lambda: self.write(machine, random)),
                ("push", lambda: (self.write(rival, random), rival.sync())),
                ("commit-tree", lambda: self.edit_by_hand(machine, random)),
                ("checkout-index", lambda: self.edit_by_hand(machine, random)),
            ]
        )
        with before(command, action):
            self.sync(machine, random)

    def sync_killed(self, machine, random):
        self.counts["kills that struck"] += machine.sync_killed(at=random.randint(1, 75))

    def teardown(self):
        try:
            for machine in self.machines:
                if not self.network(machine).exists():
                    self.network(machine).symlink_to(self.team.remote)
                for path in STRAYS:
                    (machine.root / path).unlink(missing_ok=True)
            settle(*self.machines)
            ever_pushed = git(self.team.remote, "log", "--all", "--name-only", "--format=").split("\n")
            assert not [path for path in ever_pushed if path in STRAYS or path.endswith(".icloud")]
            text = self.machines[0].text()
            found = set(TEXT.findall(text))
            assert not self.kept - self.forgotten - found, f"lost: {self.kept - self.forgotten - found}"
            assert not self.forgotten & found, f"came back: {self.forgotten & found}"
            assert "<<<<<<<" not in text
            self.counts["texts checked"] += len(self.kept | self.forgotten)
        finally:
            if self.machines[-1] not in self.current:
                self.machines[-1].close()
            shutil.rmtree(self.team.folder, ignore_errors=True)


def run_model(operations, steps, releases=(None,)):
    """Teams of up to `steps` operations each, until there have been enough.

    The teams take turns through `releases`: each is the folder of the code for one clone, or None for today's.
    """
    turns = cycle(releases)
    counts = Counter()
    options = settings(
        max_examples=1,
        stateful_step_count=steps,
        phases=[Phase.generate],
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    while counts["operations"] < operations:
        salt = counts["operations"]
        release = next(turns)
        make_team = seed(salt)(lambda salt=salt, release=release: TeamModel(counts, salt, release))
        run_state_machine_as_test(make_team, settings=options)
    return counts


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as code:
        if not (has_release := unpack_release(code)):
            print(MISSING, file=sys.stderr)
        print(json.dumps(run_model(int(sys.argv[1]), 200, (None, code) if has_release else (None,))))
