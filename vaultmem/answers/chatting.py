"""Having the chat model write the answer from the passages that were found."""

from collections.abc import Sequence
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.wording import shortened
from vaultmem.index.passage import Passage
from vaultmem.models.chat import Chat, bad_reply
from vaultmem.prompts.budget import pack

_CHAT_TASK = """You answer a business's customers in a chat. Answer `question` from the `passages` alone, briefly, in \
plain text, in the language of the question, and name the page that says so. `conversation` is what was said before, \
`now` is the business's local time, and `facts` are what is known of this customer.
Never guess. Answer only if a passage speaks of the very product, number, condition, person and property that was \
asked about, and else decline with null. If they answer only some of several questions, answer those and set "rest" \
to true. If the customer wants something done, or asks about their own order or account, or about someone's own \
health or safety, decline and set "staff" to true. If they want a human to take over this chat, set "human" to true. \
To return a greeting, or to ask what they mean, cite no passage, state no fact and set "chat" to true.
The shape: {"answer": "... or null", "passages": [n, ...], "rest": false, "staff": false, "human": false, \
"chat": false}"""
_HISTORY_MESSAGE_CHARS = 600
_BACKGROUND_SHARE = 0.2  # Of the chat model's input, for the conversation, and again for the asker's facts.
_LONGEST_CHAT_CHARS = 300  # Of a reply that cites nothing.


class Background(NamedTuple):
    """What the model is told besides the question and the passages."""

    instructions: str
    now: str
    conversation: Sequence[tuple[str, str]]
    """The role and the text of each earlier message, oldest first."""
    facts: Sequence[str]


class ModelAnswer(NamedTuple):
    text: str | None
    """None if the model declines."""
    cited: Sequence[Passage] = ()
    """Empty if it only greets or asks back."""
    is_partial: bool = False
    needs_staff: bool = False
    wants_human: bool = False


def ask_model(chat: Chat, question: str, passages: Sequence[Passage], background: Background) -> ModelAnswer:
    """`passages` are best first, and are given while they fit. Raises ModelUnavailable."""
    of_person = int(chat.input_chars * _BACKGROUND_SHARE)
    said = [f"{role}: {shortened(text, _HISTORY_MESSAGE_CHARS)}" for role, text in background.conversation]
    conversation, facts = _fitting(said[::-1], of_person)[::-1], _fitting(background.facts, of_person)
    room = chat.input_chars - sum(map(len, (question, *conversation, *facts)))
    texts = _fitting([_shown(passage) for passage in passages], room)
    material = {
        "now": background.now,
        "facts": facts,
        "conversation": conversation,
        "question": question,
        "passages": [{"n": number, "text": text} for number, text in enumerate(texts, 1)],
    }
    own = f"\nThe business adds:\n{background.instructions}" if background.instructions else ""
    reply = chat.reply_object(_CHAT_TASK + own, material)
    text, cited = reply.get("answer", False), reply.get("passages")
    is_partial, needs_staff, wants_human, is_chat = (
        reply.get(key) is True for key in ("rest", "staff", "human", "chat")
    )
    if wants_human or (needs_staff and not is_partial) or text is None or str(text).strip() in ("", "null"):
        return ModelAnswer(None, needs_staff=needs_staff, wants_human=wants_human)
    if is_chat and not cited and isinstance(text, str) and len(text) <= _LONGEST_CHAT_CHARS:
        return ModelAnswer(text.strip())
    by_number = {str(number): passage for number, passage in enumerate(passages[: len(texts)], 1)}
    numbers = [str(number) for number in cited] if isinstance(cited, list) else []
    if not isinstance(text, str) or not numbers or not set(numbers) <= by_number.keys():
        raise bad_reply("had no answer with its passages")
    return ModelAnswer(text.strip(), [by_number[number] for number in numbers], is_partial)


def _shown(passage: Passage) -> str:
    """A published answer's heading is another customer's question, which the model must not be able to repeat."""
    if passage.kind == kinds.HANDOFF.name:
        return passage.body
    return f"{passage.heading or passage.title}\n{passage.header}{passage.body}".strip()


def _fitting(texts: Sequence[str], room: int) -> list[str]:
    """The first texts that fit, and the very first in any case."""
    return list(pack(texts, max(room, len(texts[0])), margin=0, gapless=True).values()) if texts else []
