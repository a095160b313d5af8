"""From a file to its messages: unpacking it, and telling its format by what it holds."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from vaultmem.base.clock import Clock
from vaultmem.base.encoding import decode
from vaultmem.base.errors import InvalidInput, NotFound, UnreadableNote
from vaultmem.base.wording import counted
from vaultmem.memory.people.export_rows import ASSISTANT, USER, Export, Row, named_person, read_rows, read_time
from vaultmem.memory.people.whatsapp import DATE_ORDERS, is_whatsapp, read_chat

MOST_BYTES = 500_000_000  # Of text in one export, unpacked.
_FORMATS = "Give JSONL, a WhatsApp chat, or the export of ChatGPT or Claude.ai."
# What is read of an archive or a folder: the first of these that it has.
_MEMBERS = (r"conversations(?:-\d+)?\.(?:json|zip)", r".*\.jsonl", r"_chat\.txt|.*WhatsApp.*\.txt", r".*\.txt")
_SPACE = re.compile(r"\s*")

Json = dict[str, Any]
_SPOKEN_TYPES = ("text", "multimodal_text")
"""Of ChatGPT's types of content. The others are reasoning, tool calls and custom instructions."""
_CHATGPT_MARK = re.compile(r"( ?)(?:\ue200([^\ue200\ue201]*)\ue201|【[^【】]{0,40}†[^【】]{0,200}】)|[\ue200-\ue206]")
"""What ChatGPT's page draws as a citation, a link or a name. Inside, U+E202 parts its kind from its values."""


class Hints(NamedTuple):
    """What the caller knows, and an export may not say."""

    person: str | None
    speaker: str | None
    dates: str | None


class Text(NamedTuple):
    text: str
    encoding: str = "utf-8"


def texts_in(path: Path) -> list[Text]:
    """The text of a file, or of each file with messages in an archive or in the folder that it was unpacked to."""
    try:
        files = [path]
        if path.is_dir():
            files = [path / name for name in _chosen([file.name for file in path.iterdir()], path.name)]
        texts: list[Text] = []
        for file in files:
            with file.open("rb") as opened:
                texts += _unpacked(opened, file.name, depth=2)
        return texts
    except FileNotFoundError:
        raise NotFound(f"there is no file {path}.", "Check the path.") from None
    except (OSError, BadZipFile, zlib.error, EOFError, RuntimeError, UnreadableNote) as error:
        raise InvalidInput(f"{path} cannot be read: {str(error).rstrip('.')}.", _FORMATS) from None


def _unpacked(file: IO[bytes], name: str, depth: int) -> Iterator[Text]:
    """Claude.ai's archive may hold archives, which `depth` allows for."""
    start = file.read(4)
    if start != b"PK\x03\x04" or not depth:
        data = start + file.read(MOST_BYTES)
        if len(data) > MOST_BYTES:
            raise InvalidInput(f"{name} is larger than {MOST_BYTES // 1000000} MB.", "Split it.")
        yield Text(*decode(data))
        return
    with ZipFile(file if file.seekable() else BytesIO(start + file.read(MOST_BYTES))) as archive:
        members = _chosen(archive.namelist(), name)
        if sum(archive.getinfo(member).file_size for member in members) > MOST_BYTES:
            raise InvalidInput(f"{name} holds over {MOST_BYTES // 1000000} MB of text.", "Import its files one by one.")
        for member in members:
            yield from _unpacked(BytesIO(archive.read(member)), member, depth - 1)


def _chosen(paths: list[str], container: str) -> list[str]:
    names = {path: path.rpartition("/")[2] for path in sorted(paths)}
    for pattern in _MEMBERS:
        if chosen := [path for path, name in names.items() if re.fullmatch(pattern, name) and name[0] != "."]:
            return chosen
    raise InvalidInput(f"{container} holds no conversations.json, and no .jsonl or .txt file.", _FORMATS)


def read_export(texts: list[Text], hints: Hints, clock: Clock) -> Export:
    """The messages in the texts of one export. Raises InvalidInput, which names the place, before any is stored."""
    if hints.dates not in (None, *DATE_ORDERS):
        raise InvalidInput(f"{hints.dates!r} is no order of dates.", "Use dmy, mdy or ymd.")
    export = _read([text.removeprefix("\ufeff") for text, _ in texts], hints, clock)
    guesses = {encoding for _, encoding in texts if not encoding.startswith(("ascii", "utf"))}
    warnings = [
        f"it is not UTF-8, and was read as {guess}. Check its accents with `message list`." for guess in guesses
    ]
    return export._replace(warnings=(*export.warnings, *warnings))


def _read(texts: list[str], hints: Hints, clock: Clock) -> Export:
    if any(map(is_whatsapp, texts)):
        if len(texts) > 1:
            raise InvalidInput(
                f"there are {len(texts)} chats here, which may be of several people.", "Import each alone."
            )
        return read_chat(texts[0], hints.person, hints.speaker, hints.dates, clock)
    items = [item for text in texts for item in _json_items(text)]
    if items and is_conversation(items[0][1]):
        return read_conversations([item for _, item in items], hints.person, clock)
    return read_rows(items, hints.person, clock)


def _json_items(text: str) -> Iterator[tuple[str, Any]]:
    """Each JSON value in a text, or each item of one that is a list, with its place in words."""
    decoder, line, done = json.JSONDecoder(), 1, 0
    at = len(text) - len(text.lstrip())
    while at < len(text):
        line, done = line + text.count("\n", done, at), at
        try:
            value, end = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            cure = "Mend that line." if text[at] in "{[" else _FORMATS
            raise InvalidInput(f"line {error.lineno} is not JSON: {error.msg.lower()}.", cure) from None
        except (RecursionError, ValueError):
            raise InvalidInput(f"line {line} is nested too deeply, or has too long a number.", _FORMATS) from None
        if isinstance(value, list):
            yield from ((f"item {number}", item) for number, item in enumerate(value, 1))
        else:
            yield f"line {line}", value
        at = _SPACE.match(text, end).end()  # type: ignore[union-attr]


def is_conversation(item: object) -> bool:
    return isinstance(item, dict) and ("mapping" in item or "chat_messages" in item)


def read_conversations(conversations: list[Json], person: str | None, clock: Clock) -> Export:
    """Read the conversations.json of ChatGPT or Claude.ai. Only what the user and the assistant said is taken."""
    is_chatgpt = "mapping" in conversations[0]
    format, product = ("chatgpt", "ChatGPT") if is_chatgpt else ("claude", "Claude.ai")
    branch_of, read = (_chatgpt_branch, _from_chatgpt) if is_chatgpt else (_claude_branch, _from_claude)
    whose, rows, replaced = named_person(person, f"an export of {product}"), [], 0
    for number, conversation in enumerate(conversations, 1):
        try:
            messages, others = branch_of(conversation)
            rows += list(read(conversation, messages, whose, clock))
            replaced += others
        except (AttributeError, KeyError, TypeError, InvalidInput) as error:
            raise InvalidInput(
                f"conversation {number} is not as {product} writes it ({type(error).__name__}: {error}).",
                "Export it again, or convert it to JSONL.",
            ) from None
    warnings = [f"left out as replaced by an edit or a retry: {counted(replaced, 'message')}."] if replaced else []
    return Export.of(format, rows, warnings)


def _from_chatgpt(conversation: Json, messages: list[Json], person: str, clock: Clock) -> Iterator[Row]:
    id = conversation.get("id") or conversation.get("conversation_id")
    time = read_time(conversation.get("create_time") or None, clock)
    for message in messages:
        role, content = message["author"]["role"], message.get("content") or {}
        is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
        is_for_a_tool = (message.get("recipient") or "all") != "all"
        is_spoken = content.get("content_type", "text") in _SPOKEN_TYPES
        if role in (USER, ASSISTANT) and is_spoken and not is_hidden and not is_for_a_tool:
            time = read_time(message.get("create_time") or None, clock) or time
            parts = (part.get("text") if isinstance(part, dict) else part for part in content.get("parts") or ())
            text = _CHATGPT_MARK.sub(_as_shown, "\n\n".join(filter(None, parts)))
            yield Row(person, role, text, time, id and str(id))


def _as_shown(mark: re.Match[str]) -> str:
    """The words of a name or a link. A citation has none."""
    kind, *values = (mark[2] or "").split("\ue202")
    if kind in ("entity", "product_entity") and values:
        with suppress(ValueError, LookupError, TypeError):
            return mark[1] + str(json.loads(values[0])[1])
    elif kind not in ("url", "link_title", "video") or not values:
        return ""
    return mark[1] + " ".join([values[0], *(f"({url})" for url in values[1:] if url.startswith("http"))])


def _chatgpt_branch(conversation: Json) -> tuple[list[Json], int]:
    """The messages that were last on screen, and how many others there are."""
    nodes = conversation["mapping"] or {}
    last = conversation.get("current_node")
    if last not in nodes:
        last = next((name for name in reversed(nodes) if not nodes[name].get("children")), None)
    messages = [node["message"] for node in _path_to(last, nodes, "parent") if node.get("message")]
    return messages, sum(bool(node.get("message")) for node in nodes.values()) - len(messages)


def _claude_branch(conversation: Json) -> tuple[list[Json], int]:
    """As for ChatGPT. Older exports link no messages, and a broken chain cannot tell what was replaced."""
    messages, parent = conversation["chat_messages"] or [], "parent_message_uuid"
    nodes = {
        message.get("uuid"): message for message in sorted(messages, key=lambda each: each.get("created_at") or "")
    }
    last = conversation.get("current_leaf_message_uuid")
    branch = _path_to(last if last in nodes else next(reversed(nodes), None), nodes, parent)
    is_whole = len(branch) > 0 and all(parent in each for each in messages) and branch[0][parent] == messages[0][parent]
    return (branch, len(messages) - len(branch)) if is_whole else (messages, 0)


def _path_to(last: object, nodes: dict[Any, Json], parent: str) -> list[Json]:
    """A branch, oldest first. An edit or a retry starts another."""
    left, path = dict(nodes), []
    while node := left.pop(last, None):  # Each is taken once, so a cycle ends.
        path.append(node)
        last = node.get(parent)
    return path[::-1]


def _from_claude(conversation: Json, messages: list[Json], person: str, clock: Clock) -> Iterator[Row]:
    id, time = conversation.get("uuid"), read_time(conversation.get("created_at"), clock)
    for message in messages:
        time = read_time(message.get("created_at"), clock) or time
        # `text` also holds the reasoning, so the blocks go first.
        blocks = [block["text"] for block in message.get("content") or () if block.get("type", "text") == "text"]
        pasted = [attachment.get("extracted_content") for attachment in message.get("attachments") or ()]
        text = "\n\n".join(filter(None, [*(blocks or [message.get("text")]), *pasted]))
        yield Row(person, USER if message["sender"] == "human" else ASSISTANT, text, time, id and str(id))
