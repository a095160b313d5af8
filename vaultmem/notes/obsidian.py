"""What a vault's owner has told Obsidian: which files to exclude, where the templates are, and how days are named."""

import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from vaultmem.base.dates import valid_day
from vaultmem.base.names import caseless, nfc

_APP, _TEMPLATES = ".obsidian/app.json", ".obsidian/templates.json"
_TEMPLATER = ".obsidian/plugins/templater-obsidian/data.json"
_DAILY_NOTES = ".obsidian/daily-notes.json"
SETTINGS_FILES = (_APP, _TEMPLATES, _TEMPLATER, _DAILY_NOTES)
_FORMAT_PART = re.compile(r"\[[^\]]*\]|([A-Za-z])\1*o?|.")
_NUMBERS = {"YYYY": ("year", "{4}"), "YY": ("year", "{2}"), "MM": ("month", "{2}"), "M": ("month", "{1,2}")}
_NUMBERS |= {"DD": ("day", "{2}"), "D": ("day", "{1,2}")}
_REGEX_TIMEOUT_SECONDS = 0.05


class ObsidianSettings(NamedTuple):
    excluded: tuple[str, ...] = ()
    """Its "Excluded files": each is the start of a path, or a /regular expression/."""
    templates: str = ""
    """The folder that the Templates or the Templater plugin uses."""
    daily_format: str = ""
    """The path of a daily note, in moment.js's notation."""

    @classmethod
    def read(cls, root: Path) -> "ObsidianSettings":
        filters = _value(root / _APP, "userIgnoreFilters")
        excluded = [item for item in filters if item and isinstance(item, str)] if isinstance(filters, list) else []
        templates = _value(root / _TEMPLATES, "folder") or _value(root / _TEMPLATER, "templates_folder")
        daily_format = str(_value(root / _DAILY_NOTES, "format") or "")[:100]
        return cls(tuple(excluded), str(templates or "").strip("/"), daily_format)

    def day_of(self, path: str) -> str | None:
        """The date of a daily note. Only the vault's format can tell whether 01-02-2026 is in February."""
        found = _daily_pattern(self.daily_format).search(path[:-3]) if self.daily_format else None
        if not found or len(found.groupdict()) < 3:
            return None
        year = int(found["year"])
        return valid_day(year + 2000 if year < 100 else year, int(found["month"]), int(found["day"]))

    def excludes(self, path: str) -> bool:
        return any(_matches(item, path) for item in self.excluded)


@cache
def _daily_pattern(daily_format: str) -> re.Pattern[str]:
    pattern = ""
    for part in (found[0] for found in _FORMAT_PART.finditer(daily_format)):
        if part in _NUMBERS:
            name, digits = _NUMBERS[part]
            pattern += rf"\d{digits}" if f"<{name}>" in pattern else rf"(?P<{name}>\d{digits})"
        elif part[0].isalpha():
            pattern += r"\w++"  # Such as a weekday's name.
        else:
            pattern += re.escape(part.strip("[]"))
    return re.compile(rf"(?:^|/){pattern}\Z")


def _matches(item: str, path: str) -> bool:
    if not (len(item) > 2 and item[0] == item[-1] == "/"):
        return caseless(path).startswith(caseless(item))
    import regex  # The pattern may have come by `git pull`, and unlike `re` this module has a time-out.

    try:
        return regex.search(nfc(item[1:-1]), nfc(path), regex.IGNORECASE, timeout=_REGEX_TIMEOUT_SECONDS) is not None
    except (regex.error, TimeoutError):
        return False


def _value(file: Path, key: str) -> Any:
    """A file that is missing or broken says nothing, as it does to Obsidian."""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        return json.loads(file.read_bytes())[key]
    return None
