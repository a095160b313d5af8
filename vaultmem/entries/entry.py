"""One entry: its fields, and how it is written."""

import hashlib
import json
import os
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from vaultmem.base.names import caseless, project_key
from vaultmem.base.wording import one_line

TYPED_PREFIX = "0"
"""Only the id of an entry typed by hand starts so."""

MACHINE = "machine"
"""The field of a hot topic whose operator has the default name, which another machine may have too."""
_ID_LETTERS = "abcdefghjkmnpqrstuvwxyz123456789"
_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff]|%(?=%)|<(?=!--)")
_LIVE_MARKUP = re.compile(_NEEDS_ESCAPE.pattern + r"|[<`\[]|~(?=~~)|:(?=:)|(?<=\$)=|(?<=\t)=|(?<=    )=")
"""What could start HTML, a link, an image, or code for Dataview or Templater."""
_MARKUP = re.compile(r"[\\`*\[\]<>#|~^$%&=]|(?<![^\W_])_|_(?![^\W_])")
_UNSAFE_IN_COMMENT = re.compile("[<>%\x7f-\x9f\u2028\u2029\ud800-\udfff]")

INTERRUPTED = "nothing: the turn was interrupted."
_SESSION_END = re.compile(r"Ended a coding session of [\d,]+ turns?\.")


@dataclass(frozen=True)
class Entry:
    """One hot topic, log line, episode, turn, fact or message."""

    id: str
    text: str
    time: str | None = None
    """ISO 8601 with its UTC offset. An entry typed by hand has none."""
    operator: str | None = None
    key: str | None = None
    project: str | None = None
    replaces: tuple[str, ...] = ()
    fields: dict[str, Any] = field(default_factory=dict)
    """All that its kind adds, and whatever a later release wrote."""
    path: str = ""

    def field_text(self, name: str) -> str | None:
        """A field's value if it is a text, else None."""
        value = self.fields.get(name)
        return value if isinstance(value, str) else None

    def field_list(self, name: str) -> list[str]:
        """The texts in a field that is a list. Any other value gives none."""
        value = self.fields.get(name)
        return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def subject_of(key: str | None, project: str | None) -> tuple[str, str]:
    """What an entry's key is compared by: case and spacing do not count, and each project has keys of its own."""
    return caseless(" ".join((key or "").split())), project_key(project)


def clashes(entries: list[Entry]) -> list[str]:
    """The keys that were given two values at once, on two machines or by hand."""
    subjects = [(subject_of(entry.key, entry.project), entry.field_text(MACHINE)) for entry in entries]
    counts = Counter(subjects)
    keys = [entry.key for entry, subject in zip(entries, subjects, strict=True) if entry.key and counts[subject] > 1]
    return list(dict.fromkeys(keys))


def new_id(*seed: str) -> str:
    """An id for an entry. It is random, or always the same for one seed, so that a repeated write is recognised."""
    data = hashlib.sha256("\0".join(seed).encode(errors="surrogatepass")).digest() if seed else os.urandom(12)
    return "".join(_ID_LETTERS[byte % 32] for byte in data[:12])


def inline(text: str) -> str:
    """A user's text on one line of Markdown, where it stays text."""
    printable = _NEEDS_ESCAPE.sub(lambda found: found[0] if found[0] in "%<" else " ", text)
    return _MARKUP.sub(r"\\\g<0>", one_line(printable))


def render(entry: Entry, *, as_section: bool = False, of_customer: bool = False) -> str:
    """An entry as a list item: a caption for people, the fields in a comment, a block id, then the text as a quote.

    `as_section` puts its key above it as a heading, as in a hot cache. In the text `of_customer`, no markup works.
    """
    text = entry.text
    fields = _stored_fields(entry)
    unsafe = _LIVE_MARKUP if of_customer else _NEEDS_ESCAPE
    if unsafe.search(text):
        fields["escaped"] = True
        text = unsafe.sub(lambda found: f"&#{ord(found[0])};", text.replace("&#", "&#38;#"))
    as_json = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
    comment = _UNSAFE_IN_COMMENT.sub(lambda found: f"\\u{ord(found[0]):04x}", as_json)
    lines = [f"- {_caption(entry, with_key=not as_section)} <!-- {comment} --> ^{entry.id}"]
    if text:
        lines += (f"  > {line}" if line else "  >" for line in text.split("\n"))
    if as_section and entry.key:
        lines = [f"## {inline(entry.key)}", *lines, ""]
    return "\n".join(lines) + "\n"


def _stored_fields(entry: Entry) -> dict[str, Any]:
    """What goes into an entry's comment, in the order in which it is written."""
    fields = {
        "time": entry.time,
        "operator": entry.operator,
        "key": entry.key,
        "project": entry.project,
        "replaces": entry.replaces or None,
        **entry.fields,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _caption(entry: Entry, *, with_key: bool) -> str:
    """The part of an entry's first line that people see: a label in bold, then when, who and which project."""
    label = entry.field_text("role") or entry.field_text("person")
    if not label and with_key:
        label = entry.key
    minute = entry.time[:16].replace("T", " ") if entry.time else None
    parts = [inline(part) for part in (minute, entry.operator, entry.project) if part]
    if label:
        parts.insert(0, f"**{inline(label)}**")
    return " · ".join(parts) or "typed by hand"


def unescaped(text: str) -> str:
    """Undo the character references that `render` writes."""
    return re.sub(r"&#([0-9]{1,5});", lambda found: chr(int(found[1])), text)


def only_ends_a_session(entry: Entry) -> bool:
    """Whether it is the log's line for a session's end, which is too routine for a prompt."""
    return bool(_SESSION_END.fullmatch(entry.text))
