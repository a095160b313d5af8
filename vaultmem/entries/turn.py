"""A captured turn as it is read back, and what its own words show: a revert, an objection, work left open.

Only plain wordings are known, in a few languages. They miss many corrections, which is why a thread's last turns are
always served with it.
"""

import re
from datetime import UTC, datetime
from functools import cached_property

from vaultmem.entries.entry import INTERRUPTED, Entry
from vaultmem.notes.similarity import subject_words

_PARTS = re.compile(r"\*\*Asked:\*\* (.*?)\n\*\*Concluded:\*\* (.*?)(?:\n\*\*Files:\*\* (.*))?", re.DOTALL)
_MORE_FILES = re.compile(r" and \d+ more\Z")
_SHORT_ASK_WORDS = 8
_TRIVIAL_ASK_CHARS = 32
_TRIVIAL_REPLY_CHARS = 80
_VERDICT_CHARS = 200  # The start of a reply, where an agent says what it did.
_CLOSING_CHARS = 300  # Its end, where it says what remains.
_OPENING_CHARS = 60  # The start of a prompt, where it refers back if it does.
_LEAST_SUBJECT_WORDS = 3
_MOST_WORDS_OF_A_THING = 2  # What takes more words to name is a detail of one change, such as a line of code.
_MOST_WORDS_OF_A_REVERT = 4
_VAGUE_WORDS = subject_words("old previous earlier original first last back change commit work thing everything")
_COMMIT = re.compile(r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7}")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n")
_TICKET = re.compile(r"\b[A-Z][A-Z]{1,9}-\d{2,6}\b|(?:(?<![\w&])#|\b(?i:pr|mr|issue) #?|/(?:pull|issues)/)(\d{2,6})\b")

# These are compiled when they are first used, since most commands read no turn.
_ORDER_TO_REVERT = (
    r"(?im)^\W*(?:(?:no|nah|ok|okay|please|just|actually|then|so|now|let'?s|(?:can|could) (?:you|we)|por favor)\W+)*"
    r"(?:revert|undo|roll (?:\w+ )?back|rollback|revi[eé]rte\w*|deshaz\w*|revert[ae]|desfa[zç]a?)"
    r"(?:\W*$|,| (?:it|that|this|th[oe]se|the|your|all|everything|to|commit|eso|el|la|los|isso|o|a)\b)"
)
_REVERTED = (
    r"(?im)(?:^\W*|[.!,:—] |\bI(?:'ve| have)? |\bha(?:s|ve) been |\bhe )"
    r"(?:reverted|rolled (?:\w+ )?back|undid|undone|revertid[oa]s?|revertí|reverti|deshecho|deshice|desfeito|desfiz)\b"
    r"|\bis back to (?:how|what|the way) it was\b"
)
_OBJECTION = (
    r"(?i)\W*(?:(?:no|nope|nah|não|nein|non)\s*[,.!:—-]"
    r"|(?:no+ |please )?(?:don'?t|do not|never|nunca|stop(?=,| \w+ing))\b"
    r"|(?:that|this)(?:'s| is) (?:wrong|not (?:what|right|how)))"
    r"(?!.{0,20}\b(?:good|fine|ok|okay|perfect|great|thanks|worry|mind|forget|all|gracias|bien)\b)\W*\w+\W+\w+"
)
_REFERS_BACK = r"(?i)\b(?:this|that|it|these|those|still|again|eso|esto|isso|todav[ií]a)\b"
_REFUSAL = r"(?m)^\(refused .*"
_FAILURE = (
    r"(?i)\b(?:can ?not|can'?t|could ?n[o']t|unable|not (?:done|fixed|able)|(?:is|are|still) failing|nothing to"
    r"|I (?:have|did) ?n[o'’]t|no access"
    r"|(?:tests?|build|deploy|deployment|push|it) (?:still )?fail(?:s|ed|ing)?|no (?:pude|puedo)|não consegui)\b|❌"
)
_DONE = (
    r"(?im)(?:^\W*|[.!,:—] |\bI(?:'ve| have)? |\b(?:is|are|been|now|he) )"
    r"(?:(?:all )?done|fixed|added|implemented|updated|removed|created|changed|renamed|moved|replaced|switched|cached"
    r"|complete|completed|committed|pushed|merged|deployed|released|hecho|listo|corregido|añadido|feito|pronto)\b"
    r"|\b(?:tests?|checks?) (?:now |all |still )?(?:pass|passed|are passing)\b|\A\W*all (?:green|passing)\b"
)
_DEPLOY = r"(?i)\b(?:deploy|releas|publish|ship|roll(?:ed|ing)? ?out|migrat|despl[ie]|implant|prod\b|production)"
_ALL_IS_WELL = r"(?i)\b(?:pass\w*|ok|green|clean|welcome)\b"
_HANDED_IN = r"(?i)\b(?:commit|push|pull request|PR\b)"
_ABOUT_TO_ACT = r"(?i)(?:^|[.!] |\n)(?:(?:now |first,? )?(?:let me(?! know)|I'll|I need to)|voy a|vou) [^.\n]*\.?\Z|:\Z"
_LEFT_OPEN = (
    r"(?i)\b(?:to-?do\b|still (?:need|to|open|fail|missing|ha(?:s|ve) to)|remains? (?:to|open)|remaining:|next steps?"
    r"|(?:is|are|has|have) ?n[o'’]t (?:\w+ )?yet|left (?:to|open)|I have ?n[o'’]t \w+ed"
    r"|(?:have|has|could|did) ?n[o'’]t (?:been|get|finish|test)"
    r"|open:|next:|pendientes?|falta|queda|todav[ií]a|a[uú]n no)"
)
# Each group is what was replaced: the few words after one wording, or before another.
_REPLACED = (
    r"(?i)\b(?:replaced|supersed(?:es|ing)|no longer uses?|(?:switched|migrated) (?:\w+ ){0,3}from|reverted"
    r"|rolled back|dropped|swapped|deleted|uninstalled|reemplacé|sustituí|substituí|ya no usamos)"
    r"((?: (?!(?:with|by|to|for|and|in|into|por)\b)\S+){1,4})"
    r"|(?<!\S)((?:\S+ ){1,3})(?:(?:is now|are now|was|were|has been|have been) "
    r"(?:replaced|superseded|reverted|dropped)|(?:is|are) no longer used|(?<!is )(?<!are )replaced by"
    r"|fue reemplazad[oa])\b"
)


def tickets_in(text: str) -> list[str]:
    """Such as `SHOP-142`, and `#87` for any way to name that issue or pull request."""
    return list(dict.fromkeys(f"#{found[1]}" if found[1] else found[0] for found in _TICKET.finditer(text)))


class StoredTurn:
    """An entry of a file of turns. One in another shape, as from another tool, is all conclusion."""

    def __init__(self, entry: Entry) -> None:
        parts = _PARTS.fullmatch(entry.text)
        self.entry = entry
        self.id = entry.id
        self.asked = parts[1] if parts else ""
        self.concluded = "" if parts and parts[2] == INTERRUPTED else parts[2] if parts else entry.text
        self.files = _MORE_FILES.sub("", parts[3]).split(", ") if parts and parts[3] else []
        self.session = session_of(entry.field_text("source"), entry.id)

    @cached_property
    def time(self) -> float:
        """In seconds. A turn whose time cannot be read counts as the oldest."""
        try:
            moment = datetime.fromisoformat(self.entry.time or "")
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return 0.0

    @cached_property
    def changed(self) -> frozenset[str]:
        """The files that it changed. If the entry does not say which, all that it touched."""
        count = self.entry.fields.get("changed")
        return frozenset(self.files[:count] if isinstance(count, int) else self.files)

    @cached_property
    def words(self) -> frozenset[str]:
        return subject_words(f"{self.asked}\n{self.concluded}")

    @property
    def is_question(self) -> bool:
        return self.asked.rstrip().endswith(("?", "？"))

    @property
    def is_short_order(self) -> bool:
        return 0 < len(self.asked.split(maxsplit=_SHORT_ASK_WORDS)) <= _SHORT_ASK_WORDS and not self.is_question

    @property
    def is_trivial(self) -> bool:
        """A short order with a short reply, which touched no file and changed nothing that others should know of."""
        is_short = len(self.asked) <= _TRIVIAL_ASK_CHARS and len(self.concluded) <= _TRIVIAL_REPLY_CHARS
        is_slight = is_short and self.is_short_order and len(subject_words(self.asked)) < _LEAST_SUBJECT_WORDS
        return is_slight and not (self.files or self.is_notable)

    @cached_property
    def only_wraps_up(self) -> bool:
        """It only checks or hands in the work before it, and all is well. So that work's last word lies earlier."""
        if not self.is_short_order or self.changed or self.is_notable or self.has_failed:
            return False
        is_well = self.is_done or re.search(_ALL_IS_WELL, self.concluded) or not subject_words(self.asked)
        return bool(re.search(_HANDED_IN, self.asked) or (self.is_trivial and is_well))

    @cached_property
    def is_notable(self) -> bool:
        return bool(self.is_revert or self.objection or re.search(_DEPLOY, f"{self.asked} {self._verdict}"))

    @cached_property
    def is_revert(self) -> bool:
        """The agent says that it has reverted, or was told to and does not say otherwise."""
        was_told = bool(re.search(_ORDER_TO_REVERT, self.asked[:_VERDICT_CHARS]))
        obeyed = was_told and not (self.is_interrupted or self.has_failed or (self.asks_back and not self.changed))
        return obeyed or bool(re.search(_REVERTED, self._verdict))

    @cached_property
    def objection(self) -> str:
        """The user's words against what the agent did or was about to do, if they refused it or plainly say no."""
        refusal: str = max(re.findall(_REFUSAL, self.asked), key=len, default="")
        if refusal and (self.is_interrupted or not refusal.endswith(")")):  # Else the agent just went another way.
            return refusal
        return self.asked if re.match(_OBJECTION, self.asked[:_VERDICT_CHARS]) else ""

    @property
    def has_refusal(self) -> bool:
        return self.objection.startswith("(refused")

    @cached_property
    def is_interrupted(self) -> bool:
        was_stopped = self.entry.fields.get("interrupted") or not self.concluded
        return bool(was_stopped or re.search(_ABOUT_TO_ACT, self.concluded[-_CLOSING_CHARS:]))

    @property
    def asks_back(self) -> bool:
        return self.concluded.rstrip("*_ \n").endswith(("?", "？"))

    @cached_property
    def has_failed(self) -> bool:
        return bool(re.search(_FAILURE, self._verdict))

    @cached_property
    def is_done(self) -> bool:
        """The agent reports that it has done what it was told."""
        could_act = bool(self.changed or self.entry.fields.get("commands")) or not self.is_question
        return could_act and not (self.has_failed or self.is_interrupted) and bool(re.search(_DONE, self._verdict))

    @cached_property
    def left_open(self) -> list[str]:
        """The closing sentences that speak of unfinished work."""
        sentences = _SENTENCE_END.split(self.concluded)
        closing = self.concluded[-_CLOSING_CHARS:]
        return [sentence for sentence in sentences if sentence[-20:] in closing and re.search(_LEFT_OPEN, sentence)]

    @cached_property
    def replaced(self) -> dict[frozenset[str], str]:
        """The words of each thing that it says was replaced, dropped or taken back, with the sentence that says so."""
        statements = (each for each in _SENTENCE_END.split(self.concluded) if not each.endswith("?"))
        named = [(found[1] or found[2], each) for each in statements for found in re.finditer(_REPLACED, each)]
        if self.is_revert and self.is_short_order and self.orders_a_revert_of_something:
            named.append((re.sub(_ORDER_TO_REVERT, "", self.asked).partition(",")[0], f"{self.asked}: {self._verdict}"))
        things = [(subject_words(thing) - _VAGUE_WORDS, sentence) for thing, sentence in reversed(named)]
        most = _MOST_WORDS_OF_A_REVERT if self.is_revert else _MOST_WORDS_OF_A_THING
        return {words: sentence for words, sentence in things if 0 < len(words) <= most}

    @cached_property
    def commits(self) -> frozenset[str]:
        """The short hashes that it names."""
        return frozenset(_COMMIT.findall(f"{self.asked}\n{self.concluded}"))

    @cached_property
    def reverted_commits(self) -> frozenset[str]:
        return frozenset(_COMMIT.findall(f"{self.asked}\n{self._verdict}") if self.is_revert else ())

    @property
    def orders_a_revert_of_something(self) -> bool:
        """Rather than of "it", which is the last thing done."""
        order = re.search(_ORDER_TO_REVERT, self.asked[:_VERDICT_CHARS])
        return bool(order and re.search(r"(?i) (?:the|your|all|everything|to|commit|el|la|los|o|a)\Z", order[0]))

    @cached_property
    def names_a_subject(self) -> bool:
        """Whether its prompt can be understood without the turn before it."""
        refers_back = self.objection or self.only_wraps_up or re.search(_REFERS_BACK, self.asked[:_OPENING_CHARS])
        return not refers_back and len(subject_words(self.asked)) >= _LEAST_SUBJECT_WORDS

    @property
    def _verdict(self) -> str:
        return self.concluded[:_VERDICT_CHARS]


def session_of(source: str | None, entry_id: str) -> str:
    """Such as `codex:0199a2`. An entry with no source is a session by itself."""
    return (source or "").partition("/")[0] or entry_id
