"""The text of WhatsApp's "Export chat". Its dates follow the phone's locale, and name no zone."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from vaultmem.base.clock import Clock
from vaultmem.base.errors import InvalidInput
from vaultmem.base.names import caseless
from vaultmem.base.wording import listed
from vaultmem.memory.people.export_rows import ASSISTANT, USER, Export, Row

DATE_ORDERS = ("dmy", "mdy")
_INVISIBLE_MARKS = "\u200e\u200f\u202a\u202c\ufeff"
_AM_OR_PM = r"[ap]\.?\s?m\.?|vorm\.|nachm\.|上午|下午|午前|午後|오전|오후|[صم]"
_AFTERNOON = ("p", "nachm", "下午", "午後", "오후", "م")
_TIMESTAMP = re.compile(
    rf"""\s*\[?(?P<date>\d{{1,4}}[-/.]\ ?\d\d?[-/.]\ ?\d{{1,4}})\.?[,،]?\s+
        (?:[^\W\d]{{1,3}}\.?\s)??(?P<early>{_AM_OR_PM})?\s?
        (?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?\s?(?P<late>{_AM_OR_PM})?(?:\]|\s[-–])\s?(?P<rest>.*)""",
    re.VERBOSE | re.IGNORECASE,
)
_SAID = re.compile(r"([^:\"“]{1,100}):(?: |$)(.*)")
_NO_TEXT = re.compile(
    r"<[^<>\n]{0,30}(?:omit|omis|ausgeschlossen|ocult|weggelaten)[^<>\n]{0,30}>|null"
    r"|This message was deleted\.?|You deleted this message\.?",
    re.IGNORECASE,
)
_EDITED = re.compile(r"\s*<This message was edited>\Z")
_WITHOUT_MARKS = str.maketrans("", "", _INVISIBLE_MARKS)


class _Message(NamedTuple):
    line: int
    stamp: re.Match[str]
    name: str
    lines: list[str]


def is_whatsapp(text: str) -> bool:
    """Whether one of its first lines opens as a message does."""
    return any(_TIMESTAMP.match(line.translate(_WITHOUT_MARKS)) for line in text[:5000].splitlines()[:10])


def read_chat(text: str, person: str | None, speaker: str | None, dates: str | None, clock: Clock) -> Export:
    """Read a chat. `speaker` is the person's name in it, and `dates` one of DATE_ORDERS."""
    messages = list(_messages(text))
    names = list(dict.fromkeys(message.name for message in messages))
    if not names:
        return Export.of("whatsapp", [])
    if person is None and speaker is None:
        raise InvalidInput(
            f"this is a WhatsApp chat of {listed(names)}.", "Say with --person whose memory it goes into."
        )
    own_name = next((name for name in names if _key(name) == _key(speaker or person or "")), None)
    if speaker and not own_name:
        raise InvalidInput(f"nobody in this chat is called {speaker!r}.", f"Give --speaker one of: {listed(names)}.")
    warnings = []
    if not own_name:
        warnings.append(
            f"none of {listed(names)} is called {person!r}, so the roles are these names, and `distill` takes none of "
            "the messages for the person's own. --speaker NAME says who they are."
        )
    roles = {name: ASSISTANT if own_name and len(names) == 2 else name for name in names} | {own_name or "": USER}
    times = [clock.local(time.replace(tzinfo=None)) for time in _times(messages, dates, clock)]
    rows = (
        Row(person or own_name or "", roles[message.name], _text(message), time, "whatsapp")
        for message, time in zip(messages, times, strict=True)
    )
    return Export.of("whatsapp", rows, warnings)


def _key(name: str) -> str:
    """A phone number is shown with spaces and dashes that an id does not have."""
    return re.sub(r"[\W_]", "", caseless(name)) or name


def _messages(text: str) -> Iterator[_Message]:
    """Each message with the lines that continue it. A system notice has no name, or a mark after the name."""
    current: _Message | None = None
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        plain = line.translate(_WITHOUT_MARKS)
        if stamp := _TIMESTAMP.match(plain):
            if current:
                yield current
            said = _SAID.match(stamp["rest"])
            is_notice = said and f"\u200e{said[2]}" == line.partition(": ")[2] and "<" not in said[2]
            current = _Message(number, stamp, said[1].strip("~ \u202f"), [said[2]]) if said and not is_notice else None
        elif current:
            current.lines.append(plain)
    if current:
        yield current


def _text(message: _Message) -> str:
    text = _EDITED.sub("", "\n".join(line.rstrip() for line in message.lines).strip())
    return "" if _NO_TEXT.fullmatch(text) else text


def _times(messages: Sequence[_Message], dates: str | None, clock: Clock) -> list[datetime]:
    """The time of each message. Unless `dates` says so, the order of day and month must follow from the chat."""
    if dates:
        return [_time(message, dates) for message in messages]
    candidates, errors = [], []
    for order in DATE_ORDERS:
        try:
            candidates.append([_time(message, order) for message in messages])
        except InvalidInput as error:
            errors.append(error)
    if not candidates:
        raise errors[0]
    if candidates[0] == candidates[-1]:
        return candidates[0]
    today = clock.now().date()
    days = [[time.date() for time in times] for times in candidates]
    likely = [at for at in (0, 1) if days[at] == sorted(days[at]) and (days[at][-1] - today).days <= 1]
    if len(likely) == 1:
        return candidates[likely[0]]
    first = next(message for message, one, other in zip(messages, *days, strict=True) if one != other)
    raise InvalidInput(
        f"line {first.line}: {first.stamp['date']} may have the day or the month first, and no other date settles it.",
        "Give --dates dmy or --dates mdy.",
    )


def _time(message: _Message, order: str) -> datetime:
    """The time as the phone showed it. UTC only stands in for the zone."""
    stamp = message.stamp
    first, second, third = map(int, re.findall(r"\d+", stamp["date"]))
    if first > 31:
        year, month, day = first, second, third
    else:
        day, month, year = (first, second, third) if order == "dmy" else (second, first, third)
    hour = int(stamp["hour"])
    if half := stamp["early"] or stamp["late"]:
        hour = hour % 12 + (12 if half.lower().startswith(_AFTERNOON) else 0)
    try:
        time = datetime(year + 2000 if year < 100 else year, month, day, hour, int(stamp["minute"]), tzinfo=UTC)
        if 2000 <= time.year < 3000:
            return time.replace(second=int(stamp["second"] or 0))
    except ValueError:
        pass
    raise InvalidInput(f"line {message.line}: {stamp['date']} is no date in the order {order}.", "Mend it, or --dates.")
