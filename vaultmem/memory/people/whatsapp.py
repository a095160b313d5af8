"""The text of WhatsApp's "Export chat". Its dates follow the phone's locale, and name no zone."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import accumulate

from vaultmem.base.clock import Clock
from vaultmem.base.errors import InvalidInput
from vaultmem.base.names import caseless
from vaultmem.base.wording import listed
from vaultmem.memory.people.export_rows import ASSISTANT, USER, Export, Row
from vaultmem.memory.people.whatsapp_words import CHAT_NOTICE, GROUP_NOTICE, NO_TEXT, PLACEHOLDER, first_hour

DATE_ORDERS = ("dmy", "mdy", "ymd")
_WITHOUT_MARKS = str.maketrans("", "", "\u200e\u200f\u061c\u202a\u202b\u202c\u2066\u2067\u2068\u2069\ufeff")
_DATE = r"(?P<date>\d{1,4}[-/.年년] ?\d\d?[-/.月월] ?\d{1,4})[.日일]?"
_WORDS = r"[^\d\[\]:]{0,24}?"
_TIME = rf"(?P<early>{_WORDS})(?P<hour>\d\d?)(?:[:.]| h )(?P<minute>\d\d)(?:[:.](?P<second>\d\d))?(?P<late>{_WORDS})"
_END = r"(?:\]:?|\s[-–](?=\s|$))\s?(?P<rest>.*)"
_STAMPS = (
    re.compile(rf"\s*(?P<bracket>\[?){_DATE}(?P<comma>[,،]?)\s{_TIME}{_END}"),
    re.compile(rf"\s*(?P<bracket>\[?){_TIME}(?P<comma>[,،]?)\s{_DATE}{_END}"),
)
_OPENS_WITH_DATE = re.compile(rf"\W{{0,3}}{_DATE}")
_SAID = re.compile(r"(.{1,100}?):(?: |$)(.*)")
_SLACK = timedelta(minutes=5)  # A message may arrive after one that was sent later.
_BUDDHIST_ERA_YEARS = 543  # A Thai phone's 67 is 2567, and our 2024.

_KEPT_ABOVE = "open with a date, but not as this chat's messages do, and were kept as text of the message above"
_LEFT_OUT = "are no message and no known notice, and were left out"
_MAY_BE_NOTICE = "are marked as WhatsApp marks its notices, and were kept as messages"
_UNKNOWN_HALF = "have unknown words beside the time, which may be 12 hours off"
_OUT_OF_ORDER = "are over a day older than the message above. They were kept as messages, and may have been pasted"

Doubts = dict[str, list[int]]
"""The numbers of the lines to warn of, by the reason."""


@dataclass
class _Message:
    """A line that opens with a time, and those that continue it. A notice may have no name."""

    line: int
    stamp: re.Match[str]
    name: str
    lines: list[str]
    """The first starts after the name. All keep their invisible marks."""

    @property
    def is_marked(self) -> bool:
        return self.lines[0].startswith("\u200e")


def is_whatsapp(text: str) -> bool:
    """Whether one of its first lines opens as a message does."""
    return text.lstrip()[:1] != "{" and any(map(_stamp, text[:5000].splitlines()[:10]))


def read_chat(text: str, person: str | None, speaker: str | None, dates: str | None, clock: Clock) -> Export:
    """Read a chat. `speaker` is the person's name in it, and `dates` one of DATE_ORDERS."""
    doubts: Doubts = defaultdict(list)
    entries = _entries(text, doubts)
    spoken = _without_notices(entries, doubts)
    timed = _without_pasted(spoken, _times(spoken, dates, clock, doubts), doubts)
    warnings = [
        f"lines that {reason}: {len(lines):,} (line {listed([str(line) for line in sorted(lines)])})."
        for reason, lines in doubts.items()
    ]
    names = list(dict.fromkeys(message.name for message, _ in timed))
    if not names:
        return Export("whatsapp", [], len(entries), tuple(warnings))
    if person is None and speaker is None:
        raise InvalidInput(
            f"this is a WhatsApp chat of {listed(names)}.", "Say with --person whose memory it goes into."
        )
    own_name = next((name for name in names if _key(name) == _key(speaker or person or "")), None)
    if speaker and not own_name:
        raise InvalidInput(f"nobody in this chat is called {speaker!r}.", f"Give --speaker one of: {listed(names)}.")
    if not own_name:
        warnings.append(
            f"none of {listed(names)} is called {person!r}, so the roles are these names, and `distill` takes none of "
            "the messages for the person's own. --speaker NAME says who they are."
        )
    roles = {name: ASSISTANT if own_name and len(names) == 2 else name for name in names} | {own_name or "": USER}
    rows = (
        Row(
            person or own_name or "",
            roles[message.name],
            _text(message),
            clock.local(time.replace(tzinfo=None)),
            "whatsapp",
        )
        for message, time in timed
    )
    export = Export.of("whatsapp", rows, warnings)
    return export._replace(empty=export.empty + len(entries) - len(spoken))


def _key(name: str) -> str:
    """A phone number is shown with spaces and dashes that an id does not have."""
    return re.sub(r"[\W_]", "", caseless(name)) or name


def _stamp(line: str) -> re.Match[str] | None:
    plain = line.translate(_WITHOUT_MARKS)
    return _STAMPS[0].match(plain) or _STAMPS[1].match(plain)


def _style(stamp: re.Match[str]) -> object:
    """One export writes all its times alike. What a person types or pastes into a message seldom looks the same."""
    return stamp.re, stamp["bracket"], stamp["comma"], bool(stamp["second"]), re.sub(r"\d", "", stamp["date"])


def _entries(text: str, doubts: Doubts) -> list[_Message]:
    """The messages and the notices."""
    entries: list[_Message] = []
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        stamp = _stamp(line)
        if stamp and (not entries or _style(stamp) == _style(entries[0].stamp)):
            said = _SAID.match(stamp["rest"])
            is_in_quote = said and len(re.findall('["“”„«»]', said[1])) % 2 and GROUP_NOTICE.search(said[1])
            if said and not is_in_quote:
                colons = stamp.string[: stamp.start("rest") + said.end(1) + 1].count(":")
                first_line = line.split(":", colons)[-1].removeprefix(" ")
                entries.append(_Message(number, stamp, said[1].strip("~ \u202f"), [first_line]))
            else:
                entries.append(_Message(number, stamp, "", [stamp["rest"]]))
        elif entries:
            entries[-1].lines.append(line)
            if stamp or _OPENS_WITH_DATE.match(line.translate(_WITHOUT_MARKS)):
                doubts[_KEPT_ABOVE if entries[-1].name else _LEFT_OUT].append(number)
        elif line.strip():
            doubts[_LEFT_OUT].append(number)
    return entries


def _without_notices(entries: list[_Message], doubts: Doubts) -> list[_Message]:
    """Android's notices have no name. An iPhone's have one, and then a mark, which typed text may have too."""
    speakers = {entry.name for entry in entries if not entry.is_marked}
    messages = []
    for entry in entries:
        text = entry.lines[0].translate(_WITHOUT_MARKS).strip("~ \u202f")
        is_narrated = not entry.name or entry.name not in speakers or text.startswith(entry.name)
        is_notice = CHAT_NOTICE.search(text) or (is_narrated and GROUP_NOTICE.search(text))
        if not entry.name:
            if not is_notice:
                doubts[_LEFT_OUT].append(entry.line)
        elif not (entry.is_marked and is_notice):
            messages.append(entry)
            if entry.is_marked and text and _text(entry).startswith(text):
                doubts[_MAY_BE_NOTICE].append(entry.line)
    return messages


def _without_pasted(messages: list[_Message], times: list[datetime], doubts: Doubts) -> list[tuple[_Message, datetime]]:
    """A line from the past, of someone who never speaks in turn, was pasted into the message above."""
    latest = accumulate(times, max)
    speakers = {each.name for each, time, last in zip(messages, times, latest, strict=True) if last - time <= _SLACK}
    timed: list[tuple[_Message, datetime]] = []
    for message, time in zip(messages, times, strict=True):
        if message.name in speakers:
            if timed and timed[-1][1] - time > timedelta(days=1):
                doubts[_OUT_OF_ORDER].append(message.line)
            timed.append((message, time))
        else:
            timed[-1][0].lines += [message.stamp.string, *message.lines[1:]]
            doubts[_KEPT_ABOVE].append(message.line)
    return timed


def _text(message: _Message) -> str:
    text = PLACEHOLDER.sub("", "\n".join(message.lines)).translate(_WITHOUT_MARKS)
    text = "\n".join(line.rstrip() for line in text.split("\n")).strip()
    return "" if NO_TEXT.fullmatch(text) else text


def _times(messages: Sequence[_Message], dates: str | None, clock: Clock, doubts: Doubts) -> list[datetime]:
    """The time of each message as the phone showed it. UTC only stands in for the zone."""
    times = []
    for message, day in zip(messages, _days(messages, dates, clock.now().date()), strict=True):
        stamp = message.stamp
        hour = int(stamp["hour"])
        try:
            if (first := first_hour(f"{stamp['early']} {stamp['late']}")) is not None and hour <= 12:
                hour = (first + (hour - first) % 12) % 24
        except KeyError:
            doubts[_UNKNOWN_HALF].append(message.line)
        try:
            times.append(
                datetime(
                    day.year, day.month, day.day, hour, int(stamp["minute"]), int(stamp["second"] or 0), tzinfo=UTC
                )
            )
        except ValueError:
            raise InvalidInput(f"line {message.line} has no time of day that exists.", "Mend it.") from None
    return times


def _days(messages: Sequence[_Message], dates: str | None, today: date) -> list[date]:
    """The day of each message. Unless `dates` says so, the order of day and month must follow from the chat."""
    if dates:
        return [_day(message, dates, today) for message in messages]
    candidates, errors = [], []
    # 24. 3. 15. is Korean with the year first, or Croatian with the day first.
    may_open_with_year = messages and re.match(r"\W*\d\d\. \d\d?\. \d\d?\.", messages[0].stamp.string)
    orders = ("dmy", "ymd") if may_open_with_year else ("dmy", "mdy")
    for order in orders:
        try:
            candidates.append([_day(message, order, today) for message in messages])
        except InvalidInput as error:
            errors.append(error)
    if not candidates:
        raise errors[0]
    if candidates[0] == candidates[-1]:
        return candidates[0]
    likely = [days for days in candidates if days == sorted(days) and (days[-1] - today).days <= 1]
    if len(likely) == 1:
        return likely[0]
    first = next(message for message, one, other in zip(messages, *candidates, strict=True) if one != other)
    raise InvalidInput(
        f"line {first.line}: {first.stamp['date']} can be read in two orders, and no other date settles it.",
        f"Give --dates {orders[0]} or --dates {orders[1]}.",
    )


def _day(message: _Message, order: str, today: date) -> date:
    written = message.stamp["date"]
    numbers = [int(number) for number in re.findall(r"\d+", written)]
    is_year_first = numbers[0] > 31 or re.search("[年년]|오[전후]|午[前後]", written + message.stamp["early"])
    parts = dict(zip("ymd" if is_year_first else order, numbers, strict=True))
    year = parts["y"] + 2000 if parts["y"] < 100 else parts["y"]
    thai_year = (parts["y"] + 2500 if parts["y"] < 100 else parts["y"]) - _BUDDHIST_ERA_YEARS
    if year > today.year + 1 and 2009 <= thai_year <= today.year:  # WhatsApp is from 2009.
        year = thai_year
    with suppress(ValueError):
        if 2000 <= year <= today.year + 20:
            return date(year, parts["m"], parts["d"])
    raise InvalidInput(f"line {message.line}: {written} is no date in the order {order}.", "Mend it, or --dates.")
