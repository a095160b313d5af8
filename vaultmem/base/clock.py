"""Times in the vault's time zone. Clocks differ, so a time never decides which of two writes wins."""

from datetime import UTC, date, datetime, tzinfo

from vaultmem.base.dates import Span, parse_span, read_digits
from vaultmem.base.errors import InvalidInput

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Clock:
    """The time in one zone, which is the machine's own if none is named."""

    def __init__(self, timezone: str) -> None:
        self._zone: tzinfo | None = None
        if timezone:
            from zoneinfo import ZoneInfo

            self._zone = ZoneInfo(timezone)

    def now(self) -> datetime:
        return self.local(datetime.now(UTC))

    def day(self, given: str | date | None) -> date:
        """The day that was given, or else today."""
        return (self.parse(given) if given else self.now()).date()

    def local(self, moment: datetime) -> datetime:
        """The same moment in the vault's zone. One with no offset is taken to be in it."""
        if self._zone and not moment.tzinfo:
            return moment.replace(tzinfo=self._zone)
        return moment.astimezone(self._zone)

    def parse(self, given: str | date) -> datetime:
        """A time, or the first moment of a day, a month or a year. Raises InvalidInput."""
        return self._checked(self._span(given).start)

    def parse_end(self, given: str | date) -> datetime:
        """A time, or the last moment of a day, a month or a year. Raises InvalidInput."""
        return self._checked(self._span(given).end)

    def _span(self, given: str | date) -> Span:
        return parse_span(given, self.now().date())

    def _checked(self, moment: datetime) -> datetime:
        if not 1900 <= moment.year < 9000:
            raise InvalidInput(f"{moment.date()} is no time that can be stored.", "Give a year from 1900 to 8999.")
        return self.local(moment)

    def read(self, stored: str | None) -> datetime | None:
        """A stored time, which a hand edit may have spoilt."""
        span = read_digits(stored) if stored else None
        try:
            return self._checked(span.start) if span else None
        except InvalidInput:
            return None

    def in_words(self) -> str:
        now = self.now()
        return f"{_WEEKDAYS[now.weekday()]} {now:%Y-%m-%d}, {now:%H:%M} {now.tzname()}"

    def age(self, moment: datetime) -> str:
        minutes = max(int((self.now() - moment).total_seconds() // 60), 0)
        if minutes < 120:
            return f"{minutes} min ago"
        if minutes < 48 * 60:
            return f"{minutes // 60} h ago"
        return f"{minutes // (24 * 60)} days ago"


def stamp(moment: datetime) -> str:
    """A time as it is stored: to the millisecond, so that a question and its answer keep their order."""
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds")
