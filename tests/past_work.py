"""Sessions as the vault holds them, made without a transcript."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from vaultmem import SentTurn
from vaultmem.entries.entry import INTERRUPTED
from vaultmem.memory.turns import turn_id


class Said(NamedTuple):
    asked: str
    reply: str = INTERRUPTED
    changed: str = ""


CACHE = [
    Said("speed up the pricing page", "Cached the plans in Redis. All tests pass.", "src/cache.py"),
    Said("paying users see the free plan", "Sorry, I am looking into why."),
    Said("revert it", "Reverted."),
]
OTHER_WORK = [
    [Said("translate the newsletter into French", "Done: newsletter.fr.md has the translation.", "newsletter.fr.md")],
    [Said("why does the logo look blurry on phones?", "It is a small PNG. An SVG would stay sharp.")],
    [Said("rotate the TLS certificate of the mail server", "Done. It now expires in March.", "ops/tls.sh")],
]


def work(vault, session, turns, *, by="ana", project="shop", days_ago=1.0, **fields):
    """Store one session, with a minute between its turns, and give their ids."""
    start, sent = datetime.now(UTC) - timedelta(days=days_ago), []
    for at, (asked, reply, changed) in enumerate(Said(*turn) for turn in turns):
        text = f"**Asked:** {asked}\n**Concluded:** {reply}" + (f"\n**Files:** {changed}" if changed else "")
        time, name = (start + timedelta(minutes=at)).isoformat(), f"{session}-{at}"
        sent.append(SentTurn(turn_id(name), time, f"codex:{session}/{name}", text, project, at, 1, **fields))
    vault.view(operator=by).intake.turns(sent)
    return [turn.id for turn in sent]


def with_other_work(vault):
    for number, turns in enumerate(OTHER_WORK):
        work(vault, f"other{number}", turns, by="eve", days_ago=30)
    return vault.view(project="shop")
