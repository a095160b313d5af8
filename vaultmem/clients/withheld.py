"""The parts of a conversation that are never captured: what a user marked private, and what was injected."""

import re

_WITHHELD_TAG = re.compile(
    r"(?i)<(/?)(private|vault-memory|hook_context|system-reminder|ide_selection|ide_opened_file)(?:\s[^<>]{0,200})?>"
)


_PRIVATE = re.compile(r"(?is)<private(?:\s[^<>]{0,200})?>(.*?)(?:</private>|\Z)")


def private_parts(text: str) -> list[str]:
    return _PRIVATE.findall(text)


def without_withheld(text: str) -> str:
    """Without what is private or was injected. A tag that is never closed hides all that follows."""
    kept, done = [], 0
    opened: list[str] = []
    for tag in _WITHHELD_TAG.finditer(text):
        if not opened:
            kept.append(text[done : tag.start()])
        if not tag[1]:
            opened.append(tag[2].lower())
        elif opened and opened[-1] == tag[2].lower():
            opened.pop()
        done = tag.end()
    return ("".join(kept) + ("" if opened else text[done:])).strip()
