"""Small pieces of the sentences that people and models read."""

import re

NO_MASK_HINT = " If one is no secret, the command line's --no-mask keeps it."
"""For people only. A model is not told how to get round masking."""
ASKED = "asked:"
"""How the mark begins of a line that asks an agent for a lesson. A conversation keeps these past a compaction."""


def counted(number: int, noun: str) -> str:
    """Such as `1 note` or `1,200 notes`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: list[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: max(length - 1, 0)].rstrip() + "…"


def one_line(text: str) -> str:
    """The text with single spaces for all white space, so that it cannot open a heading of its own."""
    return " ".join(text.split())


def retirement(is_retired: bool, successor: str | None) -> str:
    """The mark on a hit whose note no longer holds."""
    if successor:
        return f"SUPERSEDED by {successor}"
    return "RETIRED" if is_retired else ""


def as_reference(text: str) -> str:
    """A text indented below its bullet, and unable to close the block that it stands in."""
    lines = (line for line in re.sub(r"(?i)<(?=/?\s*vault-memory)", "‹", text).splitlines() if line.strip())
    return "\n  ".join(lines)
