"""Checks on what a caller passes to the library."""

from typing import TypeVar

from vaultmem.base.errors import InvalidInput

Item = TypeVar("Item")


def required(text: str, what: str) -> str:
    if not text.strip():
        raise InvalidInput(f"the {what} is empty. Give some text.")
    return text


def last_of(items: list[Item], last: int | None) -> list[Item]:
    """The last few items, or all of them for None."""
    if last is not None and last < 0:
        raise InvalidInput(f"--last must not be negative, as {last} is. Give how many entries you want.")
    return items if last is None else items[max(len(items) - last, 0) :]


def checked_limit(limit: int, most: int) -> int:
    if not 1 <= limit <= most:
        raise InvalidInput(f"the limit must be from 1 to {most:,}, not {limit}.")
    return limit
