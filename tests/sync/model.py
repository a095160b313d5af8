"""A team that does everything in random order, against a model of which texts must survive.

`python -m tests.sync.model OPERATIONS` runs it for long, as `scripts/bench sync` does.
"""

import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path
from random import Random

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from tests.sync.team import Team, before, settle

OPERATORS = ("ana", "ben", "cho", "dee", "ana")
TEXT = re.compile(r"text-\d+-end")

ACTIONS = {
    "write": 8,
    "edit_by_hand": 3,
    "replace_text": 2,
    "delete_note": 1,
    "forget": 2,
    "lose_or_regain_network": 1,
    "sync": 4,
    "sync_while_writing": 2,
    "sync_killed": 3,
}


class TeamModel(RuleBasedStateMachine):
    def __init__(self, counts, salt):
        super().__init__()
        self.counts, self.salt = counts, salt
        self.team = Team(Path(tempfile.mkdtemp()).resolve())
        self.machines = [self.team.found(OPERATORS[0])]
        self.machines += (self.team.join(name, f"{name}-{n}") for n, name in enumerate(OPERATORS[1:]))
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
        getattr(self, action)(random.choice(self.machines), random)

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
        lines.insert(len(lines) if is_log else random.randint(0, len(lines)), f"- {self.new_text()}\n")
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
        assert report.synced == self.network(machine).exists()
        self.counts["conflict copies"] += len(report.conflicts)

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
            settle(*self.machines)
            text = self.machines[0].text()
            found = set(TEXT.findall(text))
            assert not self.kept - self.forgotten - found, f"lost: {self.kept - self.forgotten - found}"
            assert not self.forgotten & found, f"came back: {self.forgotten & found}"
            assert "<<<<<<<" not in text
            self.counts["texts checked"] += len(self.kept | self.forgotten)
        finally:
            shutil.rmtree(self.team.folder, ignore_errors=True)


def run_model(operations, steps):
    """Teams of up to `steps` operations each, until there have been enough."""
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
        run_state_machine_as_test(seed(salt)(lambda salt=salt: TeamModel(counts, salt)), settings=options)
    return counts


if __name__ == "__main__":
    print(json.dumps(run_model(int(sys.argv[1]), steps=200)))
