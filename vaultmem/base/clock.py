"""Times in the vault's time zone. They are shown and sorted by; they never decide a replacement."""

from datetime import UTC, date, datetime, tzinfo

from vaultmem.base.errors import InvalidInput

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Clock:
    def __init__(self, timezone: str) -> None:
        self._zone: tzinfo | None = None
        if timezone:
            from zoneinfo import ZoneInfo

            self._zone = ZoneInfo(timezone)

    def now(self) -> datetime:
        return self.local(datetime.now(UTC))

    def local(self, moment: datetime) -> datetime:
        """A time with no offset is taken to be in the vault's zone."""
        return moment.astimezone(self._zone) if moment.tzinfo or not self._zone else moment.replace(tzinfo=self._zone)

    def parse(self, given: str | date) -> datetime:
        try:
            moment = self.local(given if isinstance(given, datetime) else datetime.fromisoformat(str(given).strip()))
            if 1900 <= moment.year < 9000:
                return moment
        except (ValueError, OverflowError, OSError):
            pass
        raise InvalidInput(f"{given!r} is no time. Write it as 2026-03-17 or 2026-03-17T09:30:00+01:00.")

    def parse_end(self, given: str | date) -> datetime:
        """A day stands for its last moment."""
        moment = self.parse(given)
        return (
            moment.replace(hour=23, minute=59, second=59, microsecond=999_999)
            if len(str(given).strip()) <= 10
            else moment
        )

    def read(self, stored: str | None) -> datetime | None:
        """A stored time, which a hand edit may have spoilt."""
        try:
            return self.parse(stored) if stored else None
        except InvalidInput:
            return None

    def in_words(self) -> str:
        now = self.now()
        return f"{_WEEKDAYS[now.weekday()]} {now:%Y-%m-%d}, {now:%H:%M} {now.tzname()}"

    def age(self, moment: datetime) -> str:
        minutes = max(int((self.now() - moment).total_seconds() // 60), 0)
        return (
            f"{minutes} min ago"
            if minutes < 120
            else f"{minutes // 60} h ago"
            if minutes < 2880
            else f"{minutes // 1440} days ago"
        )


def stamp(moment: datetime) -> str:
    """To the millisecond, so that a question and its answer, stored by two operators, keep their order."""
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds")
