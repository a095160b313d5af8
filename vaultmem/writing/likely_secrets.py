"""Masking a captured turn. It is only an extract, so it is better to mask a harmless word than to miss a secret."""

import re
from collections.abc import Iterable, Iterator

from vaultmem.writing.secrets import EXPRESSION, MASK, WORDS, Secret, find_secrets, joined

_PASSWORD = (
    r"pass(?:word|wd|phrase|code|wort)s?|pass|pwd?|creds|credentials?|pin|kennwort|mot\ de\ passe"
    r"|contrase[ñn]as?|claves?|credenciales|senhas?|palavra-passe|credenciais"
)
_KEY = r"(?:api|access|secret|private)?[ _-]?keys?|tokens?|secrets?|secretos?|segredos?|llaves?|chaves?|cookies?"
_SIGN_IN = (
    r"log(?:ged|ging)?[ -]?in|sign(?:ed)?[ -]?in|connected|users?|usu[aá]rios?"
    r"|inici\w{1,4}\ sesi[oó]n|entr[ae]r?|acced\w{1,3}|acess\w{1,3}"
)
_MENTION = re.compile(rf"(?i)(?<![^\W_])(?:(?P<password>{_PASSWORD})|(?P<sign_in>{_SIGN_IN})|{_KEY})(?![^\W_])")
_STATED = re.compile(
    r"""(?ix) (?P<about>(?:\ +(?:for|of|de|del|do|da|para)(?:\ +[\w.-]+){1,3}?)?) ["'*`]{0,2}
        (?P<sign>\ ?[:=]\*{0,2}\ *|\ (?:is|was|es|era|é|ist|est)(?:\ (?:now|ahora|agora))?:?\ +)
        (?:(?P<quote>["'`])(?P<quoted>[^\n]{1,200}?)(?P=quote)|(?P<bare>[^\s"'`]{3,200}))"""
)
"""What follows the word for a password where its value is stated: `password for staging is X`."""
_ORDINARY_WORDS = frozenset(
    [
        "the",
        "not",
        "now",
        "still",
        "also",
        "too",
        "only",
        "just",
        "always",
        "never",
        "already",
        "being",
        "there",
        "here",
        "that",
        "this",
        "what",
        "same",
        "empty",
        "blank",
        "wrong",
        "right",
        "correct",
        "incorrect",
        "invalid",
        "valid",
        "missing",
        "required",
        "optional",
        "weak",
        "strong",
        "long",
        "short",
        "set",
        "sent",
        "reset",
        "kept",
        "null",
        "none",
        "true",
        "false",
        "string",
        "str",
        "and",
        "but",
        "for",
        "from",
        "with",
        "without",
        "very",
        "either",
        "case",
        "fine",
        "good",
        "bad",
        "different",
        "unknown",
        "shown",
        "hidden",
        "visible",
        "secret",
        "available",
        "ask",
        "see",
        "use",
        "your",
        "their",
        "one",
        "all",
        "any",
        "every",
        "plain",
        "una",
        "uno",
        "los",
        "las",
        "del",
        "por",
        "con",
        "sin",
        "muy",
        "que",
        "para",
        "otra",
        "mala",
        "nueva",
        "misma",
        "segura",
        "correcta",
        "incorrecta",
        "obligatoria",
        "vacía",
        "uma",
        "não",
        "com",
        "sem",
        "muito",
        "outra",
        "nova",
        "mesma",
        "errada",
        "correta",
        "incorreta",
        "obrigatória",
        "vazia",
    ]
)
_PARTICIPLE = re.compile(r"[a-z]+(?:ed|ing|ly|able)")
_WORD = re.compile(r"[^\s\"'`|<>]+")
_PUNCTUATION = "*_.,;:?()[]{}«»“”¿¡"
_NOT_A_VALUE = re.compile(
    r"\$[A-Z_][A-Z0-9_]*|\$[{(].*|\{\{.*|<[\w -]*>|\W+|\w+://.*|[\w.+-]+@[\w-]+\.[a-z.]+|--?[a-z-]+|@[a-z].*|#\d+"
    r"|[~.]*/[\w./@-]*|[\w./@-]+\.[a-z]{1,5}(?::[\d:-]+)?|[A-Z]{2,}(?:[_-][A-Z]+)*[_-]\d+|v?[\d.,:/-]+[a-zA-Z%]{0,3}|[0-9a-f]{7,8}"
)
"""A placeholder, an address, an option, a path, a ticket, a number or a short commit hash."""
_PATH_OR_NAME = re.compile(rf"{WORDS.pattern}|[a-z]+[/_][a-z]+[/_-].*|.*\]\(.*")
_REACH = 80
"""How far after the word for a secret its value may stand, in characters."""

_VALUE = r"""["']?(?P<value>[^\s"']{3,300})"""
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        rf"\b(?:[A-Z0-9]+_)*[A-Z]*(?:PASS(?:WORD|WD|PHRASE)?|_PWD?|SENHA|CLAVE|CONTRASE[ÑN]A|SECRET)(?:_[A-Z0-9]+)*={_VALUE}",
        rf"\b(?:mysql\w*|mariadb\w*)\b[^\n]{{0,200}}? -p{_VALUE}",
        rf"\b(?:sshpass|login|mongo\w*)\b[^\n]{{0,200}}? -p ?{_VALUE}",
        rf"\b(?:redis|valkey)-cli\b[^\n]{{0,200}}? -a {_VALUE}",
        rf"\bsqlcmd\b[^\n]{{0,200}}? -P ?{_VALUE}",
        rf"(?i) --(?:[a-z]+-)?pass(?:word)?[ =]{_VALUE}",
        r"(?i)\b(?:identified by|with password) '(?P<value>[^\n']{3,300})",
        r"://[^\s:/@]{0,200}:(?!\d{1,5}/)(?P<value>\S{3,300})@[\w\[]",
        r"://(?P<value>[\w.~%-]{16,300})@",
        r"(?i)[?&](?:[\w-]{0,30}(?:key|token|secret|signature|password)|sig|code|auth)=(?P<value>[^\s&\"']{12,})",
        r"(?i)\bcookie[\"']?: *[\"']?(?P<value>[\w.-]{1,100}=[^\n\"']{6,})",
        rf"(?i)\bname: *[\"']?\w{{0,60}}(?:pass|secret|token|key)\w{{0,60}}[\"']?\s+value: *{_VALUE}",
        r"(?i)<(?:\w{0,30}(?:password|secret|token|apikey)|pwd|pass|senha|clave|contraseña)>(?P<value>[^<\n]{3,300})</",
        r"\b(?P<value>\d{3}-\d\d-\d{4}|\d{3}\.\d{3}\.\d{3}-\d\d|(?:\d{8}|[XYZ]\d{7})-?[A-Z])\b(?!-)",  # SSN, CPF, DNI.
        r"\b(?P<value>[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?)\b(?<=[\dA-Z]\d[\dA-Z])",  # IBAN.
    )
]
_LONG_RUN = re.compile(r"[A-Za-z0-9+/_-]{24,}={0,2}")
_TABLE = re.compile(r"^ *\|(.*)\n *\|[ :|-]+\n((?: *\|.*\n?)+)", re.MULTILINE)
_SHORTEST_REPEAT = 4
_MOST_VALUES = 1000


class Masker:
    """Masks the texts of one conversation. A value that it has seen hidden is masked wherever it comes again."""

    def __init__(self) -> None:
        self._values: dict[str, None] = {}

    def learn(self, texts: Iterable[str], private: Iterable[str] = ()) -> bool:
        """Note the secrets in some texts, and what was marked private. Says whether there were any."""
        values = [text[start:end] for text in texts for start, end, _ in likely_secrets(text)]
        for text in map(str.strip, private):
            values += [text, *(text[start:end] for start, end, _ in likely_secrets(text)), *_telling_words(text)]
        values = [value for value in values if len(value) >= _SHORTEST_REPEAT and value not in MASK]
        self._values |= dict.fromkeys(values[:_MOST_VALUES])
        return bool(values)

    def mask(self, text: str) -> str:
        repeats = (secret for value in self._values if value in text for secret in _repeats(value, text))
        pieces, done = [], 0
        for start, end, _ in joined([*likely_secrets(text), *repeats]):
            pieces += [text[done:start], MASK]
            done = end
        return "".join(pieces) + text[done:]


def likely_secrets(text: str) -> list[Secret]:
    spans = [
        *_after_mentions(text),
        *_in_tables(text),
        *(run.span() for run in _LONG_RUN.finditer(text) if _is_random(run[0])),
    ]
    for shape in _SHAPES:
        spans += (found.span("value") for found in shape.finditer(text) if not _is_reference(found["value"]))
    return joined(
        [*find_secrets(text), *(Secret(*span, "secret") for span in spans if MASK[1:-1] not in text[slice(*span)])]
    )


def _repeats(value: str, text: str) -> Iterator[Secret]:
    """A short or plain value is not looked for within longer words."""
    is_distinct = len(value) >= 8 and not value.isalpha()
    pattern = re.escape(value) if is_distinct else rf"(?<![^\W_]){re.escape(value)}(?![^\W_])"
    return (Secret(*found.span(), "secret") for found in re.finditer(pattern, text))


def _telling_words(private: str) -> list[str]:
    """The words of a private text that a reply could give it away by: numbers, names and codes."""
    words = [word.strip(_PUNCTUATION) for word in _WORD.findall(private)]
    return [word for at, word in enumerate(words) if not word.isalpha() or not (word if at else word[1:]).islower()]


def _after_mentions(text: str) -> Iterator[tuple[int, int]]:
    """The values that follow a word such as "password", "key" or "log in"."""
    for mention in _MENTION.finditer(text):
        if mention["password"] and (span := _stated_password(mention)):
            yield span
        line = text[mention.end() : mention.end() + 2 * _REACH].partition("\n")[0]
        for word in _WORD.finditer(line):
            value = (
                word[0].rpartition("=")[2].strip(_PUNCTUATION)
                if "=" in word[0].rstrip("=")
                else word[0].strip(_PUNCTUATION)
            )
            if word.start() < _REACH and _may_be_the_value(value, mention, line[: word.start()]):
                whole = _WORD.match(text, mention.end() + word.start())  # The line may have been cut within it.
                start = mention.end() + word.start() + word[0].rfind(value)
                yield start, whole.end() if whole and word.end() == 2 * _REACH else start + len(value)


def _may_be_the_value(value: str, mention: re.Match[str], between: str) -> bool:
    if len(value) < 6 or _NOT_A_VALUE.fullmatch(value):
        return bool(mention["password"]) and value.isdigit() and len(value) >= 4 and len(between.split()) < 2
    is_code = EXPRESSION.fullmatch(value) and not value.rstrip("!").isalpha()
    has_odd_letters = re.search(r"[^\W\d_]", value) and re.search(r"[\d!@#$%^&*+]", value)
    follows_a_name = between.rstrip(" *`\"'").endswith(("/", " with", " using", " con", " com"))
    if is_code or not (has_odd_letters or _is_mixed_up(value)):
        return False
    is_verb = mention[0].lower() == "pass" and not between.lstrip().startswith((":", "=")) and between.strip()
    if (mention["password"] and not is_verb) or (mention["sign_in"] and follows_a_name):
        return True
    is_commit = len(value) == 40 and re.search(r"(?i)commit|sha|hash", between)
    return len(value) >= 16 and not _PATH_OR_NAME.fullmatch(value) and not is_commit and not mention["sign_in"]


def _stated_password(mention: re.Match[str]) -> tuple[int, int] | None:
    """After "is" or a colon, even a plain word may be the password. A passphrase takes the rest of its line."""
    text, word = mention.string, mention["password"].lower()
    if not (stated := _STATED.match(text, mention.end())) or word in ("pass", "pin", "credential", "credentials"):
        return None
    if stated["quoted"]:
        return None if _is_reference(stated["quoted"]) else stated.span("quoted")
    value, start = stated["bare"].rstrip(".,;)"), stated.start("bare")
    is_ordinary = value.lower() in _ORDINARY_WORDS or _PARTICIPLE.fullmatch(value)
    if word == "passphrase" and (":" in stated["sign"] or not is_ordinary):
        return start, start + len(text[start : start + 2 * _REACH].partition("\n")[0])
    is_code = EXPRESSION.fullmatch(value) and (re.search(r"[.(\[]", value) or "=" in stated["sign"])
    return None if is_ordinary or is_code or _is_reference(value) else (start, start + len(value))


def _in_tables(text: str) -> Iterator[tuple[int, int]]:
    """The cells below a heading such as "password"."""
    for table in _TABLE.finditer(text) if "|-" in text or "| -" in text or "|:" in text else ():
        named = [_MENTION.search(heading) for heading in table[1].split("|")]
        columns = {at for at, name in enumerate(named) if name and name["password"] and name[0].lower() != "pass"}
        for row in re.finditer(r"\|(.*)", table[2]):
            cells = (cell for at, cell in enumerate(re.finditer(r" *([^|]*?) *(?:\||$)", row[1])) if at in columns)
            offset = table.start(2) + row.start(1)
            yield from ((offset + cell.start(1), offset + cell.end(1)) for cell in cells if len(cell[1]) >= 3)


def _is_reference(value: str) -> bool:
    """Whether it only says where the secret is: `$DB_PASSWORD`, `${secret}` or `<your password>`."""
    return bool(re.fullmatch(r"\$[A-Z_][A-Z0-9_]*\W*|\$?[{(].*|<.*|\W+|true|false|null", value))


def _is_random(run: str) -> bool:
    """Like a key in base64, and unlike a path, a long name or a hash in hex."""
    return bool(re.search(r"\d", run)) and _is_mixed_up(run)


def _is_mixed_up(word: str) -> bool:
    """Whether small letters give way to capitals and digits more often than in any name."""
    changes = len(re.findall(r"[a-z][A-Z\d]|\d[A-Z]|[A-Z]\d", word))
    has_both_cases = word not in (word.lower(), word.upper())
    return has_both_cases and changes >= max(len(word) / 6, 3) and not WORDS.fullmatch(word)
