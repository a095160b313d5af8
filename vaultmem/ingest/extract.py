"""The child process of notes/documents.py: `extract PDF` reads a file on stdin, and prints its text as JSON."""

import json
import resource
import sys
from contextlib import suppress

from vaultmem.base import limits
from vaultmem.ingest.formats.convert import convert
from vaultmem.ingest.pages import TooLarge, UnusablePage

_UNPACKED_BYTES = 200_000_000


def text_of(kind: str, data: bytes) -> str:
    """Raises UnusablePage."""
    page = convert(kind, data, _UNPACKED_BYTES)
    if not page.body:
        raise UnusablePage("it has no text.")
    remark = f"\n# What was not read\n\n{page.warning[0].upper()}{page.warning[1:]}\n" if page.warning else ""
    return (page.by_page or page.body) + remark


def _limit_resources() -> None:
    with suppress(ValueError, OSError):  # macOS has no limit on memory.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (limits.DOCUMENT_SECONDS, limits.DOCUMENT_SECONDS))
        resource.setrlimit(resource.RLIMIT_DATA, (limits.DOCUMENT_MEMORY, limits.DOCUMENT_MEMORY))


if __name__ == "__main__":
    _limit_resources()
    try:
        outcome = {"text": text_of(sys.argv[1], sys.stdin.buffer.read())}
    except TooLarge:
        outcome = {"problem": str(TooLarge(_UNPACKED_BYTES, "Split it, or exclude it."))}
    except UnusablePage as reason:
        outcome = {"problem": str(reason)}
    print(json.dumps(outcome))
