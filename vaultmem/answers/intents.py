"""What no page can settle: a wish for a human, a request to do something, and somebody's own health or safety."""

import re

from vaultmem.answers.languages import plain, says, wording
from vaultmem.answers.questions import AND, Question, without_courtesies
from vaultmem.models.reader import Reader
from vaultmem.search.scorer import RelevanceScorer

_CLAUSE_END = re.compile(rf"[,.;!?¿¡\n]+| {AND} ")
_BOT = re.compile(r"\b(?:\w*bots?|ai|ia)\b")
_WISH = rf"(?:^|{wording('wish')} |\b(?:(?:can|could|may) i|puedo|posso|puis-je|kann ich) )"
_ASKS_FOR_HUMAN = re.compile(
    rf"{_WISH}{wording('talk')} (?:(?:\w+ ){{0,2}}{wording('human')}|(?:the|an?|your) (?!\w*bot|ai\b))"
    r"|\b(?:real|live|actual) (?:person|human|agent)\b(?! (?!please|now|here|there|to |or |not |instead)\w)"
    r"|\b(?:get|give|want|need|is there)(?: me)? (?:an?|the) (?:human|manager)(?: t?here)?$|\bget me some(?:one|body)$"
    rf"|\b(?:get me|give me|want|need|quiero|necesito|quero|preciso de) (?:an?|una?|uma?) {wording('human')}$"
    rf"|^(?:(?:an?|un|una|um|uma) )?(?:{wording('human')} ?)+$|人工客服|转人工|真人|オペレーター|상담원|оператор"
)
_DECLINES_HUMAN = re.compile(
    rf"{wording('negation')} (?:need|want|necesito|quiero|preciso|quero) (?:(?:to |for )?{wording('talk')} )?(?:\w+ )?"
    rf"{wording('human')}"
)
_ASKS_FOR_BOT = re.compile(rf"(?:{wording('wish')} )?{wording('to_bot')}|(?:(?:the|el|o|le|der) )?(?:chat ?)?bot")
_ASSISTANT = re.compile(r"\bass?ist[ae]nte?\b(?! (?:automat|virtu))")
_NEEDS_NO_HUMAN = re.compile(
    r"(?:i (?:do not|don'?t|no longer) need|(?:ya )?no necesito|(?:ja )?nao preciso)"
    r"(?: mais)?(?: an?| de)?(?: una?| uma?)? (?:person|human|persona|humano|pessoa|atendente)(?: any ?more| now)?"
)
# The examples are written for these lists. None may come from a benchmark set, or be tuned on one.
_HUMAN_REQUESTS = (
    "I would like a human being to answer me.",
    "Please hand this conversation over to your staff.",
    "I would rather deal with an employee than with a program.",
    "Could a member of your team reply to me personally?",
    "May I speak with a living person?",
    "Could somebody phone me?",
    "Have one of your people get in touch with me.",
    "I want a manager to look at this.",
    "No more automatic answers, please.",
    "Get me a real human instead of this robot.",
    "Is an employee available to chat right now?",
    "Pass me on to your support staff.",
    "Am I writing to a machine, or is somebody there?",
    "Prefiero que me atienda un empleado.",
)
# Questions for the pages that resemble such a request.
_LOOKALIKES = (
    "Where can I find your contact details?",
    "When is your help desk open?",
    "Which languages do your employees speak?",
    "What is the price for each person?",
    "May a friend come along?",
    "May another person pick it up for me?",
    "Can you send somebody to my home?",
    "Who works at your company?",
    "Do you have job openings?",
    "I would like to make an appointment.",
    "Please call off my booking.",
    "I am stuck, and hope that you can assist.",
    "I have a problem with my account.",
    "Can we go through my bill?",
    "Please send it as soon as possible.",
    "That answers my question, thank you.",
)
_LEAST_CLOSENESS = 0.5  # Of a message to the nearest request: halfway between unrelated and the same.
_LEAST_MARGIN = 0.04  # By which that request must be closer than any lookalike.
_ASKS_FOR_ACTION = re.compile(rf"{wording('wish')} (?:\w+ )?{wording('action')}")
_ON_HEALTH = "This is about a medical condition."
_LEAST_HEALTH_CHANCE = 0.7


def asks_for_human(message: str, scorer: RelevanceScorer) -> bool:
    """By common wordings, and else by meaning. Each clause counts by itself, as a request often follows a complaint."""
    clauses = _clauses(message)
    declining = [clause for clause in clauses if _DECLINES_HUMAN.search(clause)]
    if any(_ASKS_FOR_HUMAN.search(clause) for clause in clauses if clause not in declining):
        return True
    if declining:
        return False
    if any(re.match(rf"{wording('asks_what')}|does\b", clause) for clause in clauses) or says("price", message):
        return False  # It may be about people or bots, but it wants to know something.
    if _BOT.search(plain(message)) and not says("human", message):
        return False
    is_sentence = len(message.split()) > 2 or not message.isascii()
    close = scorer.closeness(message, (*_HUMAN_REQUESTS, *_LOOKALIKES)) if is_sentence else []
    if not close:
        return False
    to_request, to_other = max(close[: len(_HUMAN_REQUESTS)]), max(close[len(_HUMAN_REQUESTS) :])
    return to_request >= max(_LEAST_CLOSENESS, to_other + _LEAST_MARGIN)


def asks_for_bot(message: str, *, is_handed_over: bool) -> bool:
    """Whether the whole message asks for the bot. After a hand-over one clause will do, or declining a human."""
    clauses = _clauses(without_courtesies(message))
    if not is_handed_over:
        return len(clauses) == 1 and bool(_ASKS_FOR_BOT.fullmatch(clauses[0]))
    others = [
        clause
        for clause in clauses
        if not _ASKS_FOR_BOT.fullmatch(_ASSISTANT.sub("bot", clause)) and not _NEEDS_NO_HUMAN.fullmatch(clause)
    ]
    return len(others) < len(clauses) and not any(says("human", clause) for clause in others)


def is_request(question: Question) -> bool:
    """Whether it asks staff to act, or to look at the customer's own order. How one cancels is for the pages."""
    may_be_an_order = "?" not in question.text and not says("price", question.text)
    return any(
        says("own_case", clause)
        or _ASKS_FOR_ACTION.search(clause)
        or (may_be_an_order and re.match(wording("action", language=question.language), clause))
        for clause in _clauses(question.text)
        if not says("how_to", clause, question.language)
    )


def follows_on_health(question: Question) -> bool:
    """After "I am pregnant", only a price, the hours or a contact detail is surely another matter."""
    is_plain = any(says(kind, question.text) for kind in ("price", "hours", "address", "phone"))
    return not is_plain and is_about_own_health(question.earlier, question.language, None)


def is_about_own_health(text: str, language: str, reader: Reader | None) -> bool:
    """By common wordings. No list has every illness, so the reader is asked about whoever speaks of themselves."""
    is_personal = says("self", text, language)
    if says("safety", text) or (is_personal and says("health", text)):
        return True
    if not reader or not is_personal or says("price", text):
        return False
    return reader.verdicts([(text, _ON_HEALTH)])[0].entailment >= _LEAST_HEALTH_CHANCE


def _clauses(message: str) -> list[str]:
    return [clause.strip() for clause in _CLAUSE_END.split(plain(message)) if clause.strip()]
