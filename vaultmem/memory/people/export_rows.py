"""The rows that every format of export is read into, and our own format, which has a JSON object for each."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from vaultmem.base.clock import Clock
from vaultmem.base.errors import InvalidInput
from vaultmem.base.names import checked_id, checked_name

USER, ASSISTANT = "user", "assistant"
_SECONDS_OR_MILLISECONDS = re.compile(r"\d{9,13}(?:\.\d*)?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)[ T]+(\d\d?)(:.*?)( ?(?:UTC|GMT))?")

_NAMES = ("person", "role", "text", "time", "conversation")
_OTHER_NAMES = {"content": "text", "timestamp": "time", "created_at": "time", "conversation_id": "conversation"}


class Row(NamedTuple):
    person: str
    role: str
    text: str
    time: datetime | None
    conversation: str | None


class Export(NamedTuple):
    format: str
    rows: list[Row]
    empty: int
    """How many more messages it has that hold no text, such as photos."""
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, format: str, rows: Iterable[Row], warnings: Iterable[str] = ()) -> "Export":
        every = list(rows)
        with_text = [row for row in every if row.text.strip()]
        return cls(format, with_text, len(every) - len(with_text), tuple(warnings))


def read_time(value: object, clock: Clock) -> datetime | None:
    """A time that names its day beyond doubt, or seconds or milliseconds since 1970. Raises InvalidInput."""
    text = "" if value is None else str(value).strip()
    if not text:
        return None
    if _SECONDS_OR_MILLISECONDS.fullmatch(text):
        number = float(text)
        return clock.local(datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC))
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day, hour = map(int, found.groups()[:4])
        text = f"{year}-{month:02}-{day:02}T{hour:02}{found[5].upper()}{'Z' if found[6] else ''}"
    return clock.parse(text)


def named_person(person: str | None, export: str) -> str:
    if person is None:
        raise InvalidInput(f"this is {export}, which does not say whose it is.", "Give their id with --person.")
    return person


def read_rows(items: Iterable[tuple[str, object]], person: str | None, clock: Clock) -> Export:
    """Read objects, each with its place in the file. `person` stands in for those that name none."""
    rows, unknown = [], set()
    for place, item in items:
        if not isinstance(item, dict):
            raise InvalidInput(f"{place} is no JSON object.", 'Write each message as {"role": …, "text": …}.')
        given = {name.strip().lower(): value for name, value in item.items()}
        fields = {_OTHER_NAMES[name]: value for name, value in given.items() if name in _OTHER_NAMES} | given
        unknown |= given.keys() - {*_NAMES, *_OTHER_NAMES}
        try:
            rows.append(_row(fields, person, clock))
        except InvalidInput as error:
            raise InvalidInput(f"{place}: {error.problem}", error.cure) from None
    warnings = []
    if timeless := sum(row.time is None for row in rows):
        warnings.append(f"{timeless:,} of the rows have no `time`, and are dated now.")
    if unknown:
        warnings.append(f"these fields are not kept: {', '.join(sorted(unknown)[:10])}.")
    return Export.of("jsonl", rows, warnings)


def _row(fields: dict[str, object], person: str | None, clock: Clock) -> Row:
    for name in ("role", "text"):
        if name not in fields:
            raise InvalidInput(f"it has no `{name}`. A row has {', '.join(_NAMES)}.")
    named = _text(fields, "person")
    if named and person is not None and named != person:
        raise InvalidInput(f"it is of {named!r}, and --person names {person!r}.", "Leave --person out.")
    if not (whose := named or person):
        raise InvalidInput("it has no `person`.", "Add that, or give --person.")
    role = checked_name(_text(fields, "role"), "role")
    time = read_time(fields.get("time"), clock)
    return Row(checked_id(whose, "person"), role, _text(fields, "text"), time, _text(fields, "conversation") or None)


def _text(fields: dict[str, object], name: str) -> str:
    """A field as text. An id is often a number."""
    value = fields.get(name)
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InvalidInput(f"its `{name}` must be a text, not {type(value).__name__}.", "Give it as a string.")
    return str(value)
