"""Reading dates, times and periods: "2026-03-17", "yesterday", "in March", "hace dos semanas".

dateparser reads dates in words. It takes 0.2 s to load, so our patterns first find the words, and say how long a
period they mean.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import NamedTuple

from vaultmem.base.errors import InvalidInput

_YEAR_FIRST = re.compile(
    r"(?<!\d)(\d{4})(?:[-/._]|[年년] ?)(\d\d?)(?:[-/._]|[月월] ?)(\d\d?)(?!\d)"
    r"|(?<![^\W_])((?:19|20)\d\d)(\d\d)(\d\d)(?:T?\d{4}(?:\d\d)?)?(?![^\W_])"  # 20260317, with or without a time.
)
_YEAR_LAST = re.compile(r"(?<![\d.])(\d\d?)([-/._])(\d\d?)\2((?:19|20)\d\d)(?!\d)")
_WITH_MONTH_NAME = re.compile(
    r"(?<![^\W_])(?:\d\d?(?:st|nd|rd|th|er|\.)?[ -](?:de |of )?[^\W\d_]{3,10}\.?,?[ -](?:de )?"
    r"|[^\W\d_]{3,10}\.? \d\d?(?:st|nd|rd|th)?,? )(?:19|20)\d\d(?!\d)"
)
_TIME_OF_DAY = re.compile(r"(?i)(?<![\d:])\d\d?(?::\d\d| ?[ap]\.?m\b|h\d\d| Uhr)")
_SHORT_DATE = re.compile(r"\d[-/.]\d\d?[-/.]\d")
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:[-/.](\d\d?))?")
_LANGUAGES = ["en", "es", "pt", "fr", "de"]
_MONTH_STARTS = re.compile(
    r"(?i)\b(?:jan|ene|f[eé][bv]|m[aä]r|a[pbv]r|ma[yi]|ju[nl]|jui|a[ugo][goû]|se[pt]|o[cku]t|nov|d[eéi][cz])"
)

_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|lunes|martes|mi[eé]rcoles|jueves|viernes|s[aá]bado|domingo"
_MONTH = (
    "january|february|march|april|may|june|july|august|september|october|november|december|"
    "enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre"
)
_UNITS = {"day": "days?|d[ií]as?", "week": "weeks?|semanas?", "month": "months?|mes(?:es)?", "year": "years?|a[nñ]os?"}
_UNIT = "|".join(_UNITS.values())
_COUNTS = {
    1: "an?|one|un[oa]?",
    2: "two|(?:a )?couple(?: of)?|dos|un par de",
    3: "three|(?:a )?few|several|tres|un[oa]s(?: poc[oa]s)?|vari[oa]s",
    4: "four|cuatro",
    5: "five|cinco",
    6: "six|seis",
    7: "seven|siete",
    8: "eight|ocho",
    9: "nine|nueve",
    10: "ten|diez",
    11: "eleven|once",
    12: "twelve|doce",
    15: "fifteen|quince",
}
_COUNT = rf"\d{{1,3}}|{'|'.join(_COUNTS.values())}"
_SLACK_DAYS = {"day": 0, "week": 3, "month": 15, "year": 182}
"""By unit, how many days before and after the exact day a phrase such as "two weeks ago" also covers."""
_SINCE = re.compile(r"\b(?:since|desde) \Z", re.IGNORECASE)
_ORDINAL = r"\d\d?(?:st|nd|rd|th)?"


class Span(NamedTuple):
    """The first and the last moment of some days. For a time of day, the two are equal."""

    start: datetime
    end: datetime

    @classmethod
    def of_days(cls, first: date, last: date) -> "Span":
        return cls(datetime.combine(first, time.min), datetime.combine(last, time.max))

    @classmethod
    def around(cls, day: date, unit: str) -> "Span":
        """The calendar's `day`, `week`, `month` or `year` that holds a day. A week starts on Monday."""
        if unit == "week":
            monday = day - timedelta(days=day.weekday())
            return cls.of_days(monday, monday + timedelta(days=6))
        if unit == "month":
            last = day.replace(day=31) if day.month == 12 else date(day.year, day.month + 1, 1) - timedelta(days=1)
            return cls.of_days(day.replace(day=1), last)
        if unit == "year":
            return cls.of_days(date(day.year, 1, 1), date(day.year, 12, 31))
        return cls.of_days(day, day)


def date_in(text: str) -> str | None:
    """The first date in a text, as YYYY-MM-DD. One such as 01/02/2026, which can be read two ways, is none."""
    if found := _YEAR_FIRST.search(text):
        return valid_day(*(int(part) for part in found.groups() if part))
    if found := _YEAR_LAST.search(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        days = {valid_day(year, first, second), valid_day(year, second, first)} - {None}
        return days.pop() if len(days) == 1 else None
    if (found := _WITH_MONTH_NAME.search(text)) and _MONTH_STARTS.search(found[0]):
        read = read_words(found[0], date.max.replace(year=8000))
        return read[0].isoformat() if read and read[1] == "day" else None
    return None


def valid_day(year: int, month: int, day: int) -> str | None:
    with suppress(ValueError):
        return date(year, month, day).isoformat()
    return None


@lru_cache(maxsize=256)
def read_words(words: str, today: date) -> tuple[date, str] | None:
    """The day that some words name, and how exact they are: `day`, `week`, `month` or `year`.

    A weekday means the most recent one.
    """
    from dateparser.date import DateDataParser

    settings = {"RELATIVE_BASE": datetime.combine(today, time(12)), "PREFER_DATES_FROM": "past"}
    with suppress(ValueError, OverflowError):
        read = DateDataParser(languages=_LANGUAGES, settings=settings).get_date_data(words)
        if read.date_obj:
            return read.date_obj.date(), read.period or "day"
    return None


def read_digits(given: str | date) -> Span | None:
    """Read `2026`, `2026-03`, `2026-03-17` or a time in ISO 8601."""
    text = str(given).strip()
    with suppress(ValueError, OverflowError):
        if len(text) > len("2026-03-17"):
            moment = datetime.fromisoformat(text)
            return Span(moment, moment)
        if found := _YEAR_OR_MONTH.fullmatch(text):
            return Span.around(date(int(found[1]), int(found[2] or 1), 1), "month" if found[2] else "year")
        return Span.around(date.fromisoformat(date_in(text) or text), "day")
    return None


class NamedPeriod(NamedTuple):
    first: date
    last: date
    words: str
    is_relative: bool
    """Like "last week" and unlike "March 2026", its meaning depends on the day on which it was said."""


def find_period(text: str, today: date) -> NamedPeriod | None:
    """The period that a text names, if any. Of several, the first by the order of the patterns counts."""
    for pattern, read, is_relative in _period_patterns():
        found = pattern.search(text)
        if found and (span := read(found, today)):
            runs_until_today = _SINCE.search(text, max(found.start() - 6, 0), found.start())
            last = max(today, span.end.date()) if runs_until_today else span.end.date()
            return NamedPeriod(span.start.date(), last, found[0], is_relative)
    return None


def parse_span(given: str | date, today: date) -> Span:
    """Read an argument: a date, a time, or words such as `last week`. Raises InvalidInput."""
    text = str(given).strip()[:100]
    if span := read_digits(text):
        return span
    for pattern, read, _ in _period_patterns():
        if (found := pattern.fullmatch(text)) and (span := read(found, today)):
            return span
    is_in_words = re.search(r"[^\W\d_]{3}", text)  # dateparser would guess at 01/02/2026.
    if _TIME_OF_DAY.search(text):
        if moment := _read_moment(text, today):
            return Span(moment, moment)
    elif span := _span_of_words(text, today) if is_in_words else None:
        return span
    raise InvalidInput(f"{text!r} is no date.", "Write it as YYYY-MM-DD, YYYY-MM, or in words such as `last week`.")


def _read_moment(text: str, today: date) -> datetime | None:
    """A day with a time, such as `17 Mar 2024 10:00 +0100` or `yesterday 9am`."""
    import dateparser

    day = date_in(text)
    if not day and _SHORT_DATE.search(text):
        return None
    settings = {"RELATIVE_BASE": datetime.combine(today, time(12)), "PREFER_DATES_FROM": "past"}
    with suppress(ValueError, OverflowError):
        if moment := dateparser.parse(text, languages=_LANGUAGES, settings=settings):
            return datetime.combine(date.fromisoformat(day) if day else moment.date(), moment.timetz())
    return None


def parse_deadline(words: str, today: date) -> Span:
    """As `parse_span`, but a weekday means the next one."""
    is_weekday = re.fullmatch(_WEEKDAY, words.strip(), re.IGNORECASE)
    if not is_weekday:
        return parse_span(words, today)
    day = parse_span(words, today).start.date()
    return Span.around(today + timedelta(days=(day - today).days % 7), "day")


def _span_of_words(words: str, today: date) -> Span | None:
    read = read_words(words.lower(), today)
    return Span.around(*read) if read else None


def _as_written(found: re.Match[str], today: date) -> Span | None:
    return _span_of_words(found["time"], today)


def _in_digits(found: re.Match[str], today: date) -> Span | None:
    return read_digits(date_in(found["time"]) or found["time"])


def _same_as(words: str) -> Callable[[re.Match[str], date], Span | None]:
    return lambda found, today: _span_of_words(words, today)


def _last_unit(found: re.Match[str], today: date) -> Span | None:
    return _span_of_words(f"last {_unit_of(found)}", today)


def _this_unit(found: re.Match[str], today: date) -> Span:
    return Span.around(today, _unit_of(found))


def _weekend(found: re.Match[str], today: date) -> Span:
    sunday = today - timedelta(days=today.isoweekday())
    return Span.of_days(sunday - timedelta(days=1), sunday)


def _ago(found: re.Match[str], today: date) -> Span | None:
    day, slack = _counted_back(found, today), timedelta(days=_SLACK_DAYS[_unit_of(found)])
    return Span.of_days(day - slack, day + slack) if day else None


def _up_to_today(found: re.Match[str], today: date) -> Span | None:
    day = _counted_back(found, today)
    return Span.of_days(day, today) if day else None


def _counted_back(found: re.Match[str], today: date) -> date | None:
    written = found["count"] or "1"
    in_words = (number for number, words in _COUNTS.items() if re.fullmatch(words, written, re.IGNORECASE))
    read = read_words(f"{next(in_words, written)} {_unit_of(found)}s ago", today)
    return read[0] if read and read[0].year > 1000 else None


def _unit_of(found: re.Match[str]) -> str:
    return next(unit for unit, words in _UNITS.items() if re.fullmatch(words, found["unit"], re.IGNORECASE))


_Read = Callable[[re.Match[str], date], Span | None]
# Each row has a pattern, the function that reads its match, and whether the period is relative to today.
_PERIODS: tuple[tuple[str, _Read, bool], ...] = (
    (r"(?P<time>\d{4}-\d\d-\d\d)(?![ T]\d\d:)", _in_digits, False),  # With a time of day, it is a line of a log.
    (rf"(?P<time>{_ORDINAL} (?:of |de )?(?:{_MONTH})(?:,? (?:de )?\d{{4}})?)", _as_written, False),
    (rf"(?P<time>(?:{_MONTH}) {_ORDINAL}(?:,? \d{{4}})?)", _as_written, False),
    (rf"(?P<time>(?:{_MONTH}),? (?:of |de )?\d{{4}})", _as_written, False),
    (rf"(?P<count>{_COUNT}) (?P<unit>{_UNIT}) (?:ago|back)", _ago, True),
    (rf"hace (?P<count>{_COUNT}) (?P<unit>{_UNIT})", _ago, True),
    (
        rf"(?:the (?:last|past)|(?:last|past)(?= (?:{_COUNT}) )) (?:(?P<count>{_COUNT}) )?(?P<unit>{_UNIT})(?! of)",
        _up_to_today,
        True,
    ),
    (rf"[uú]ltim[oa]s? (?:(?P<count>{_COUNT}) )?(?P<unit>{_UNIT})(?! de)", _up_to_today, True),
    (r"(?:the )?day before yesterday|ante?(?:s de )?ayer|antier|vorgestern|anteontem", _same_as("2 days ago"), True),
    (r"yesterday|last night|ayer|anoche|gestern|ontem", _same_as("yesterday"), True),
    (r"(?:last|(?:the|this) past|over the) weekend|fin de semana pasado|pasado fin de semana", _weekend, True),
    (rf"(?:(?:last|past|on|el(?: pasado)?) |(?<=since ))(?P<time>{_WEEKDAY})(?: pasado)?", _as_written, True),
    (rf"(?:last|previous|pasad[oa]) (?P<unit>{_UNIT})(?! of)", _last_unit, True),
    (rf"(?:el |la )?(?P<unit>{_UNIT}) pasad[oa]", _last_unit, True),
    (rf"(?:this|est[ea]) (?P<unit>{_UNIT})", _this_unit, True),
    (r"today|this (?:morning|afternoon|evening)|hoy|esta (?:ma[nñ]ana|tarde)|heute|hoje", _same_as("today"), True),
    (rf"(?:(?:in|during|last|en|durante) |(?<=since |desde ))(?P<time>{_MONTH})", _as_written, False),
    (r"(?:in|during|en) (?P<time>(?:19|20)\d\d)(?!-)", _in_digits, False),
)


@cache
def _period_patterns() -> list[tuple[re.Pattern[str], _Read, bool]]:
    """Compiled on first use, which spares every write that time."""
    return [
        (re.compile(rf"(?<![\w./-])(?:{pattern})(?![\w(/-]|\.\w)", re.IGNORECASE), read, is_relative)
        for pattern, read, is_relative in _PERIODS
    ]
