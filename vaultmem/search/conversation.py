"""What a message is, by its wording: small talk, a follow-up to an earlier one, or a pasted log."""

import re

from vaultmem.base.names import fold

_GREETINGS = frozenset(
    fold("""a afternoon are bye cheers day evening everyone good goodbye great hello hey hi how lot many morning much
        night ok okay so team thank thanks there thx very you adios buen buenas buenos como dia dias estas gracias
        hasta hola luego muchas noches que tal tardes vale bonjour bonsoir merci salut danke guten hallo morgen tag
        ciao grazie bom obrigado ola привет спасибо здравствуйте
        你好 您好 谢谢 こんにちは ありがとう 안녕하세요""").split()
)
_SMALL_TALK = _GREETINGS.union(
    fold("""again ahead all alright and any awesome can carry continue cool do does done excellent fine for go going
        got here hmm i is it just keep let lgtm looks m makes me more next nice no nope not now on one perfect please
        proceed really right s see sense sorry sounds sure that the then this to try us wait well what works y yeah
        yep yes your adelante bien bueno continua de favor genial hazlo muy perfecto por si sigue oui bitte ja weiter
        another both first last other same second still thing third 好的 继续""").split()
)
_FILLER = _SMALL_TALK.union(
    fold("""ah anything anytime appreciate ask assist care course else feel free glad gotcha ha haha hahaha happy have
        hear help if k know later ll lol my need noted of oh pleasure problem questions re soon take talk today ty
        understood ve welcome will with worries wow ayudar ayudarte en jaja jajaja nada puedo""").split()
)
_WORD = re.compile(r"[^\W_]+")

_PASTE_LINES = 6  # A prompt within this and the next limit is searched for whole.
_PASTE_CHARS = 600
_MOST_FAILURE_LINES = 4
_LINE_CHARS = 300
_SCANNED_CHARS = 200_000
_STACK_FRAME = re.compile(r"\s*(?:at \S|File \"|#\d+ |from \S+:\d|\d+: +0x|Traceback \(|\.\.\. \d+ more)|[\W_]*$")
_FAILURE = re.compile(
    r"error|exception|fatal|panic|fail|denied|refused|timed? ?out|"
    r"cannot|can't|could not|unable|not found|killed|warning",
    re.IGNORECASE,
)
_SHORT_MESSAGE_WORDS = 8
_REFERRING_WORDS = frozenset(
    """it its that this these those them they their he she him his her there same also too again instead other one
    eso esto ese esa ello mismo misma tambien alli ahi otro otra""".split()  # noqa: SIM905
)
_CONTINUING_OPENINGS = ("and ", "what about ", "how about ", "now ", "y ", "ahora ")


def is_small_talk(text: str) -> bool:
    """A greeting, thanks or "go on" asks about nothing, however often those words were stored."""
    return _SMALL_TALK.issuperset(_WORD.findall(fold(text)))


def without_small_talk(text: str) -> str:
    return _WORD.sub(lambda word: "" if fold(word[0]) in _SMALL_TALK else word[0], text)


def is_filler(text: str) -> bool:
    """Small talk, a laugh or a courtesy: a message that tells nothing once its conversation is over."""
    return _FILLER.issuperset(_WORD.findall(fold(text)))


def is_greeting(text: str) -> bool:
    """Narrower than small talk, since a customer's "Do you carry this one?" must not go unheard."""
    words = _WORD.findall(fold(text))
    return _GREETINGS.issuperset(words) and words[:2] not in (["how", "much"], ["how", "many"])


def key_lines(prompt: str) -> str:
    """Of a long paste: its first and last lines, which a person typed, and those that say what failed."""
    if prompt.count("\n") < _PASTE_LINES and len(prompt) <= _PASTE_CHARS:
        return prompt
    if len(prompt) > _SCANNED_CHARS:
        prompt = f"{prompt[: _SCANNED_CHARS // 2]}\n{prompt[-_SCANNED_CHARS // 2 :]}"
    all_lines = prompt.splitlines()
    by_shape = {re.sub(r"\d+", "", line.strip()): line for line in all_lines if not _STACK_FRAME.match(line)}
    lines = list(by_shape.values())  # A log repeats itself, with other numbers.
    failures = [at for at, line in enumerate(lines) if _FAILURE.search(line[:_LINE_CHARS])]
    if not failures or len(all_lines) <= _PASTE_LINES:
        return prompt
    half = _MOST_FAILURE_LINES // 2
    chosen = {0, 1, *failures[:half], *failures[-half:], len(lines) - 1}
    return "\n".join(line.strip()[:_LINE_CHARS] for at, line in enumerate(lines) if at in chosen)


def is_follow_up(text: str) -> bool:
    """Whether a message is short, and worded as if it went on from an earlier one."""
    return is_short(text) and (len(_WORD.findall(text)) <= 2 or refers_back(text))


def is_short(text: str) -> bool:
    return len(text.split()) <= _SHORT_MESSAGE_WORDS


def refers_back(text: str) -> bool:
    """Whether a text opens with "and" or the like, or has a word such as "it" that needs an earlier subject."""
    text = fold(text)
    return text.lstrip("¿¡ ").startswith(_CONTINUING_OPENINGS) or not _REFERRING_WORDS.isdisjoint(_WORD.findall(text))
