"""Is each layer still being fed? One that was never used raises no alarm."""

from collections.abc import Iterator
from datetime import timedelta

from vaultmem.health.checks import OK, WARN, Check, listed
from vaultmem.memory.context import STALE_AFTER
from vaultmem.memory.desk import Desk
from vaultmem.memory.hot import HotCache
from vaultmem.memory.learning.person_facts import PersonMessages
from vaultmem.memory.people.person import known_people
from vaultmem.memory.sites.handoffs import Handoffs
from vaultmem.memory.sites.ingest.stamp import last_ingested

_MANY_MESSAGES, _SOME_MESSAGES, _OLD_MESSAGE = 100, 20, timedelta(days=7)
_OLD_SITE = timedelta(days=90)


def hot_check(desk: Desk) -> Iterator[Check]:
    """Only your own: nobody else may mend it."""
    newest = max(filter(None, (desk.clock.read(entry.time) for entry in HotCache(desk).show().entries)), default=None)
    if newest and desk.clock.now() - newest > STALE_AFTER:
        fix = "Bring its topics up to date with `vaultmem hot set`, or end them with `hot clear`."
        yield Check("hot cache", WARN, f"it is stale: last set {desk.clock.age(newest)}", fix)
    else:
        yield Check("hot cache", OK, f"last set {desk.clock.age(newest)}" if newest else "not in use")


def distill_check(desk: Desk) -> Iterator[Check]:
    waiting = {person: entries for person in known_people(desk) if (entries := PersonMessages(desk, person).waiting())}
    now, count = desk.clock.now(), sum(map(len, waiting.values()))
    oldest = min((desk.clock.read(entries[0].time) or now for entries in waiting.values()), default=now)
    if count >= _MANY_MESSAGES or (count >= _SOME_MESSAGES and now - oldest > _OLD_MESSAGE):
        detail = f"{count:,} of {listed(list(waiting))} are undistilled, the oldest from {desk.clock.age(oldest)}"
        yield Check("messages", WARN, detail, "Run `vaultmem distill --person ID`, or `watch --distill SECONDS`.")
    else:
        yield Check("messages", OK, f"{count} are undistilled")


def site_checks(desk: Desk) -> Iterator[Check]:
    sites = {desk.layout.scope_of(path).partition(":")[2] for path in desk.tree.notes([desk.layout.folders.sites])}
    days = {site: last_ingested(desk, site) for site in sorted(sites) if site}
    if old := [f"{site} ({day})" for site, day in days.items() if day and desk.clock.now().date() - day > _OLD_SITE]:
        yield Check("sites", WARN, f"last ingested long ago: {listed(old)}", "Run `vaultmem site ingest` again.")
    else:
        yield Check("sites", OK, "none is out of date")
    if waiting := Handoffs(desk).list().handoffs:
        since = desk.clock.age(desk.clock.read(waiting[0].askers[0].time) or desk.clock.now())
        yield Check(
            "hand-offs",
            WARN,
            f"{len(waiting)} wait, the oldest from {since}",
            "See `vaultmem handoff list`, and answer them.",
        )
    else:
        yield Check("hand-offs", OK, "none waits")
