"""What a customer's message asks for: a human, or one question or a few, each with the earlier words it may need."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from vaultmem.base.names import fold
from vaultmem.search.conversation import is_follow_up, is_greeting, is_small_talk
from vaultmem.search.scorer import RelevanceScorer

_QUESTION_WORD = (
    r"(?:how|what'?s?|when|where|which|who|why|is|are|do|does|can|could|will|would"
    r"|¿|cu[aá]nt[oa]s?|cu[aá]ndo|d[oó]nde|c[oó]mo|qué|cu[aá]l|hay|puedo|tienen"
    r"|wie|wann|wo|was kostet|gibt|kann|combien|quand|où|comment|est-ce|quanto|quando|onde|dove)(?:\b|(?<=¿))"
)
_OPENS_A_QUESTION = re.compile(rf"(?i)\W*(?:(?:and|also|y|und|et|e)\W+)?{_QUESTION_WORD}")
_AND_ANOTHER = re.compile(rf"(?i),? (?:and(?: also)?|also|&|y|und|et|e),? (?={_QUESTION_WORD} ?\S+ \S)")
_AFTER_QUESTION_MARK = re.compile(r"(?<=[?？])(?![?？])\s+|(?<=？)(?![?？])")
_ALSO = re.compile(r"(?i)\A(?:(?:and|also)\b\W*)+")
_MOST_QUESTIONS = 3
_MOST_EARLIER_MESSAGES = 3
_EARLIER_MESSAGE_CHARS = 200
_SHORTHAND = {
    "u": "you",
    "r": "are",
    "ur": "your",
    "whats": "what is",
    "wheres": "where is",
    "hows": "how is",
    "i": "I",
    "im": "I am",
    "ive": "I have",
    "dont": "don't",
    "cant": "can't",
    "pls": "please",
    "plz": "please",
    "abt": "about",
    "thx": "thanks",
}
_LOWER_WORD = re.compile(r"(?<![\w'’-])[a-z]+(?![\w'’-])")

_STAFF = (
    r"(?:humans?|human being|person|people|some ?(?:one|body)|any ?(?:one|body)|agent|operator|representative|rep"
    r"|advis[eo]r|manager|supervisor|owner|staff|employee|team|support|customer (?:service|care)"
    r"|persona|humano|alguien|agente|operadora?|asesora?|encargad[oa]|responsable|gerente"
    r"|humain|personne|quelqu'un|conseill[eè]re?|mensch(?:en)?|mitarbeiter(?:in)?|jemand(?:em)?"
    r"|operatore|qualcuno|pessoa|atendente|alguem|medewerker|iemand)"
)
_TALK = r"(?:talk|speak|chat|hablar|parler|parlare|falar|conversar)(?:ing)?"
_PASS_ON = r"(?:connect|transfer|put|pass|switch|forward|escalate|pasa|pon|comunica)(?: ?(?:me|us|this))"
_ASKS_FOR_HUMAN = re.compile(
    rf"\b(?:{_TALK}|{_PASS_ON})(?: \w+)? (?:to|with|con|a|avec|com) (?:\w+ ){{0,2}}{_STAFF}\b(?!')"
    r"|\b(?:(?:talk|speak)(?: \w+)? (?:to|with)|a word with) (?:the|an?|your) (?!(?:chat|ro)?bot|ai\b)"
    r"|\b(?:transfer|connect) me(?: please| pls| now)?$|\b(?:to|an?) human(?: (?:please|pls|now|to|look|help)\b|$)"
    rf"|\b(?:mit|met) (?:\w+ ){{0,2}}{_STAFF} (?:sprechen|reden|spreken|praten)"
    r"|\b(?:real|live|actual|human) (?:person|human|agent|being|operator|support|help)\b|\bpersona (?:real|de verdad)"
    r"|\b(?:get|give|want|need|find)(?: me)? (?:an? |the |your )?(?:human|manager|operator|representative|supervisor)"
    r"(?: (?:please|pls|now|here|to)\b|\s*[^\w\s]|$)"
    rf"|^\W*(?:(?:an?|un|una) )?(?:{_STAFF}\W*)+(?:please|pls|plz|now|por favor|bitte|svp)?\W*$"
    r"|人工客服|转人工|真人|オペレーター|상담원|оператор"
)
_DECLINES = re.compile(r"\b(?:no need|(?:don'?t|do not|not) (?:want|need|have)|without|no (?:quiero|necesito)|sin)\b")
_BOT = re.compile(r"\b(?:bot|chatbot|robot|machine|ai|maquina)\b")
_CLAUSE_END = re.compile(r"[,.;!?\n]+")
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
_MOST_CLAUSES = 4
_SCANNED_CHARS = 2000  # Of the end of a message.


class Question(NamedTuple):
    text: str
    earlier: str = ""
    """The messages before it, back to one that stands alone."""

    @property
    def alone(self) -> str:
        return spelt_out(self.text)

    @property
    def in_context(self) -> str:
        return f"{spelt_out(self.earlier)} {self.alone}".lstrip()

    @property
    def is_follow_up(self) -> bool:
        return bool(self.earlier) and is_follow_up(self.text)


def questions_in(message: str, before: Sequence[str]) -> list[Question]:
    """`before` are the asker's earlier messages, oldest first."""
    parts = _parts(" ".join(message.split()))
    return [Question(part, _earlier([*before, *parts[:at]])) for at, part in enumerate(parts)]


def spelt_out(text: str) -> str:
    """A question as the models met them in training: in full words, with a capital and a question mark."""
    text = _LOWER_WORD.sub(lambda word: _SHORTHAND.get(word[0], word[0]), text.lower() if text.isupper() else text)
    return text[:1].upper() + text[1:] + ("?" if text[-1:].isalnum() else "")


def tail_of(message: str) -> str:
    """As much of an earlier message as a follow-up is searched with."""
    return " ".join(message[-_EARLIER_MESSAGE_CHARS:].split())


def _parts(message: str) -> list[str]:
    """The message whole, unless it is nothing but two or three questions."""
    parts = []
    for sentence in _AFTER_QUESTION_MARK.split(message):
        if _OPENS_A_QUESTION.match(sentence):
            parts += _AND_ANOTHER.split(_ALSO.sub("", sentence))
        else:
            parts.append(sentence)
    parts = [part for part in parts if not is_greeting(part)]
    are_questions = all(part.endswith(("?", "？")) or _OPENS_A_QUESTION.match(part) for part in parts)
    is_each_whole = all(len(part.split()) > 2 or not part.isascii() for part in parts)
    is_split = 1 < len(set(map(fold, parts))) == len(parts) <= _MOST_QUESTIONS and are_questions and is_each_whole
    return parts if is_split else [message]


def _earlier(messages: Sequence[str]) -> str:
    kept: list[str] = []
    for message in reversed(messages[-2 * _MOST_EARLIER_MESSAGES :]):
        words = tail_of(message)
        if not is_small_talk(words):
            kept.insert(0, words)
            if len(kept) == _MOST_EARLIER_MESSAGES or not is_follow_up(words):
                break
    return " ".join(kept)


def asks_for_human(message: str, scorer: RelevanceScorer) -> bool:
    """By common wordings, and else by meaning. Each clause counts by itself, as a request often follows a complaint."""
    message = message[-_SCANNED_CHARS:]
    clauses = [clause.strip() for clause in _CLAUSE_END.split(message) if clause.strip()]
    wanted = [clause for clause in clauses if not _is_declining(_plain(clause))]
    if any(_ASKS_FOR_HUMAN.search(_plain(clause)) for clause in wanted if len(clause.split()) > 1 or len(clauses) < 3):
        return True
    sentences = [clause for clause in wanted if len(clause.split()) > 2][-_MOST_CLAUSES:]
    whole = [message] if wanted == clauses and (len(message.split()) > 2 or not message.isascii()) else []
    return any(_resembles_request(text, scorer) for text in dict.fromkeys([*whole, *sentences]))


def _plain(text: str) -> str:
    return " ".join(fold(text).replace("’", "'").split())


def _is_declining(clause: str) -> bool:
    """Whether a clause turns down a human. One that turns down a bot does not."""
    found = _DECLINES.search(clause)
    return bool(found and re.search(rf"\b{_STAFF}\b", clause[found.end() :]) and not _BOT.search(clause))


def _resembles_request(text: str, scorer: RelevanceScorer) -> bool:
    close = scorer.closeness(text, (*_HUMAN_REQUESTS, *_LOOKALIKES))
    if not close:
        return False
    to_request, to_other = max(close[: len(_HUMAN_REQUESTS)]), max(close[len(_HUMAN_REQUESTS) :])
    return to_request >= max(_LEAST_CLOSENESS, to_other + _LEAST_MARGIN)
