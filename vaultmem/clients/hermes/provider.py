"""A MemoryProvider for Hermes Agent, which keeps each person's messages and facts in a vaultmem vault.

Written by `vaultmem connect`. It runs inside Hermes, whose dependencies are pinned, so it calls the vaultmem program
and imports nothing of it.
"""

import json
import logging
import os
import subprocess
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from agent.memory_provider import MemoryProvider
from hermes_cli.config import load_config

SETUP: Any = json.loads("null")

_PROMPT_SECONDS = 7
_WRITE_SECONDS = 60
_OWN_PLATFORMS = ("cli", "tui", "desktop", "acp")
"""Whoever types there owns the machine."""
_FORGET = {
    "name": "vaultmem_forget",
    "description": "Erase one fact about this person from your long-term memory, for good.",
    "parameters": {
        "type": "object",
        "properties": {"text": {"type": "string", "description": "The fact, or a part that only it has"}},
        "required": ["text"],
    },
}
_GUIDE = (
    "You have a long-term memory of each person, with no size limit. It keeps every turn, and all that you save with "
    "the `memory` tool. What is relevant comes with each message. Removing an entry with `memory` only frees room: if "
    "a fact is wrong, or you are asked to forget it, call `vaultmem_forget` too."
)
_NO_ID = (
    "Your long-term memory is off in this conversation, because the caller gave no id for the person. Nothing is "
    "kept or recalled. Over the API server, the header X-Hermes-Session-Key gives one."
)
_SEEN = Path(__file__).with_name("imported")
_OWN_MEMORY = "hermes-memory"
"""The id for entries of Hermes's own memory that may be about anyone. Nobody is served from it."""
_NOT_SAID = ("[IMPORTANT: Background process", "[IMPORTANT: Watch", "[ASYNC DELEGATION")
"""Hermes hands a tool's output to the model as a user's turn that starts so."""
_log = logging.getLogger(__name__)


def person_of(caller: dict[str, Any]) -> str | None:
    """The vault's id for the other side. A group is one of its own, so that nothing private is brought into it.

    A session's id will not do: the API server derives it from the first message, which strangers may share.
    """
    platform = caller.get("platform") or "cli"
    is_group = caller.get("chat_type") not in (None, "dm")
    if caller.get("user_id") and not is_group:
        person = f"{platform}:{_one_id(str(caller['user_id']))}"
    elif platform in _OWN_PLATFORMS:
        person = SETUP["owner"]
    elif chat := caller.get("chat_id") or caller.get("gateway_session_key"):
        person = f"{platform}:chat:{chat}"
    else:
        return None
    names = (load_config().get("memory") or {}).get("vaultmem_people") or {}
    return str(names.get(person, person))


def _one_id(user: str) -> str:
    """WhatsApp knows a person by their number and by a private id, and sends either."""
    if not user.endswith(("@lid", "@s.whatsapp.net")):
        return user
    from gateway.whatsapp_identity import canonical_whatsapp_identifier, expand_whatsapp_aliases

    is_unknown = user.endswith("@lid") and len(expand_whatsapp_aliases(user)) < 2
    return user if is_unknown else f"{canonical_whatsapp_identifier(user)}@s.whatsapp.net"


def _run(command: str | list[str], stdin: str, seconds: float) -> str:
    """In a process session of its own, so that a turn is stored even if Hermes exits meanwhile."""
    done = subprocess.run(
        command,
        shell=isinstance(command, str),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | SETUP["variables"],
        timeout=seconds,
        start_new_session=True,
    )
    if done.returncode:
        raise OSError(done.stderr.strip() or f"vaultmem exited with {done.returncode}")
    return done.stdout


class VaultmemProvider(MemoryProvider):  # type: ignore[misc]
    """One agent's memory of the one person whom it talks to."""

    @property
    def name(self) -> str:
        return "vaultmem"

    def is_available(self) -> bool:
        return os.access(SETUP["program"][0], os.X_OK)

    def initialize(self, session_id: str, **caller: Any) -> None:
        self._session = session_id
        self._person = person_of(caller) or ""
        if not self._person:
            _log.warning("vaultmem: %s", _NO_ID)
        self._may_write = bool(self._person) and caller.get("agent_context", "primary") == "primary"
        self._is_owner = caller.get("platform") in _OWN_PLATFORMS
        self._home = Path(caller["hermes_home"])
        self._keep_unannounced(is_theirs=self._is_owner and not _SEEN.exists())
        self._hook("session-start")

    def shutdown(self) -> None:
        self._keep_unannounced(is_theirs=self._is_owner)

    def _keep_unannounced(self, *, is_theirs: bool) -> None:
        """Store what Hermes has saved with no word to us: before it was connected, or in its periodic review."""
        if self._may_write and (memories := _unseen_memories(self._home)):
            self._hook("session-start", memories=memories, person=self._person if is_theirs else _OWN_MEMORY)

    def on_session_switch(self, new_session_id: str, **how: Any) -> None:
        self._session = new_session_id

    def system_prompt_block(self) -> str:
        return _GUIDE if self._person else _NO_ID

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        self._keep_unannounced(is_theirs=self._is_owner)
        return self._hook("prompt", _PROMPT_SECONDS, prompt=query)

    def sync_turn(self, user_content: str, assistant_content: str, *, session_id: str = "") -> None:
        if self._may_write and not user_content.lstrip().startswith(_NOT_SAID):
            turn = {"asked": user_content, "replied": assistant_content, "time": datetime.now(UTC).isoformat()}
            self._hook("stop", session_id=session_id or self._session, turn=turn | {"id": uuid.uuid4().hex})

    def on_memory_write(self, action: str, target: str, content: str, metadata: dict[str, Any] | None = None) -> None:
        """Hermes removes entries to make room, so the vault keeps those."""
        if self._may_write and action != "remove":
            _note_as_seen([content])
            old = (metadata or {}).get("old_text", "") if action == "replace" else ""
            self._hook("stop", memories=[{"id": uuid.uuid4().hex, "target": target, "text": content, "old": old}])

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return [_FORGET] if getattr(self, "_person", True) else []  # Hermes also asks before `initialize`.

    def handle_tool_call(self, tool_name: str, args: dict[str, Any], **more: Any) -> str:
        try:
            return json.dumps(self._forget(str(args.get("text") or "").strip().casefold()), ensure_ascii=False)
        except (OSError, subprocess.TimeoutExpired) as error:
            _log.warning("vaultmem: %s", error)
            return json.dumps({"error": "Nothing was erased, since the memory cannot be reached. Try again later."})

    def _forget(self, part: str) -> dict[str, Any]:
        if not self._person:
            return {"error": _NO_ID}
        self._hook("stop")  # Or a write that still waits would bring the fact back.
        facts = self._fact_command("list")["facts"]
        named = [fact for fact in facts if part and part in fact["text"].casefold()]
        if len(named) != 1:
            return {"error": "Give a text that exactly one fact has.", "facts": [x["text"] for x in named or facts]}
        self._fact_command("forget", named[0]["id"])
        return {"erased": named[0]["text"], "note": "Earlier messages that say it are no longer recalled."}

    def _fact_command(self, verb: str, *arguments: str) -> Any:
        command = [*SETUP["program"], "fact", verb, "--json", "--", self._person, *arguments]
        return json.loads(_run(command, "", _WRITE_SECONDS))

    def _hook(self, event: str, seconds: float = _WRITE_SECONDS, **fields: Any) -> str:
        if not self._person:
            return ""
        payload = {"session_id": self._session, "person": self._person, **fields}
        try:
            return _run(SETUP["hooks"][event], json.dumps(payload), seconds).strip()
        except (OSError, subprocess.TimeoutExpired) as error:
            _log.warning("vaultmem's %s hook failed: %s", event, error)
            return ""


def _unseen_memories(home: Path) -> list[dict[str, str]]:
    """The entries of Hermes's own files that the vault has not been given. From now on they count as given."""
    seen = set(_SEEN.read_text(encoding="ascii").split()) if _SEEN.exists() else set()
    memories = []
    for target in ("memory", "user"):
        file = home / "memories" / f"{target.upper()}.md"
        entries = file.read_text(encoding="utf-8-sig", errors="replace").split("\n§\n") if file.exists() else []
        memories += [{"id": _id_of(x), "target": target, "text": x} for x in entries if _id_of(x) not in seen]
    _note_as_seen([memory["text"] for memory in memories])
    return memories


def _note_as_seen(entries: list[str]) -> None:
    with _SEEN.open("a", encoding="ascii") as file:
        file.writelines(f"{_id_of(entry)}\n" for entry in entries)


def _id_of(entry: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_OID, entry.strip().encode(errors="replace").decode()).hex


def register(ctx: Any) -> None:
    ctx.register_memory_provider(VaultmemProvider())
