"""What provider.py sends to a hook: the person, and a prompt, a turn, or entries of Hermes's own memory."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from vaultmem.clients.events import Event, object_in, objects_in, text_in
from vaultmem.clients.withheld import private_parts, without_withheld

if TYPE_CHECKING:
    from vaultmem.clients.events import Write


def read(payload: dict[str, Any]) -> Event | None:
    session, person = text_in(payload, "session_id"), text_in(payload, "person")
    if not person:
        return None
    writes = [*_messages(object_in(payload, "turn"), session), *_facts(objects_in(payload, "memories"))]
    prompt = without_withheld(text_in(payload, "prompt"))
    return Event(session, "", "", prompt, "", follows_compaction=False, person=person, writes=writes)


def reply(event: str, text: str, payload: dict[str, Any]) -> str:
    return text


def project_folder(current: str) -> str:
    """What is known of a person belongs to no project."""
    return ""


def _kept(record: dict[str, Any], key: str, mask: Callable[[str], str] | None = None) -> str:
    """A text as it may wait on disk, or leave this machine."""
    if not (text := without_withheld(text_in(record, key))):
        return ""
    from vaultmem.base.encoding import without_surrogates
    from vaultmem.writing.secrets import masked

    return without_surrogates(mask(text) if mask else masked(text)[0])


def _messages(turn: dict[str, Any], session: str) -> "list[Write]":
    """The reply to a message that is all private would give it away, so that turn is left out whole."""
    if not (typed := text_in(turn, "asked")):
        return []
    from vaultmem.writing.likely_secrets import Masker

    masker = Masker()
    masker.learn([typed, text_in(turn, "replied")], private_parts(typed))
    asked, replied = _kept(turn, "asked", masker.mask), _kept(turn, "replied", masker.mask)
    if not asked:
        return []
    ended = datetime.fromisoformat(text_in(turn, "time"))
    sides = (("user", asked, ended - timedelta(milliseconds=1)), ("assistant", replied, ended))
    writes = []
    for role, text, time in sides:
        about = {"conversation": session, "time": time.isoformat(), "request_id": f"{text_in(turn, 'id')} {role}"}
        if text:
            writes.append(("message_add", {"role": role, "text": text, **about}))
    return writes


def _facts(memories: list[dict[str, Any]]) -> "list[Write]":
    """Those of MEMORY.md are the assistant's own notes, and are marked as such."""
    writes = []
    for memory in memories:
        kind = "fact" if memory.get("target") == "user" else "note"
        about = {"kind": kind, "source": "hermes", "request_id": text_in(memory, "id")}
        if text := _kept(memory, "text"):
            writes.append(("hook_fact", {"text": text, "old": _kept(memory, "old"), **about}))
    return writes
