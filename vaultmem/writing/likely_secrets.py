"""Masking a captured turn. It is only an extract, so it is better to mask a harmless word than to miss a secret."""

import re
from collections.abc import Iterable, Iterator

from vaultmem.writing.secrets import EXPRESSION, MASK, WORDS, Secret, find_secrets, joined

_PASSWORD = (
    r"pass(?:word|wd|phrase|code|wort)s?|pass|pwd?|creds|credentials?|pin|kennwort|mot\ de\ passe"
    r"|contrase[ñn]as?|(?<=[mt][iu]\ )contra|claves?|credenciales|senhas?|palavra-passe|credenciais"
    r"|otp|(?:access|backup|door|recovery|security|verification)\ code|c[oó]digo\ de\ (?:acces|acess|segur|verif)\w+"
)
_KEY = r"(?:api|access|secret|private)?[ _-]?keys?|tokens?|secrets?|secretos?|segredos?|llaves?|chaves?|cookies?"
_SIGN_IN = (
    r"log(?:ged|ging)?[ -]?in|sign(?:ed)?[ -]?in|connected|ssh|logar|users?|usu[aá]rios?"
    r"|inici\w{1,4}\ sesi[oó]n|entr[ae]r?|acced\w{1,3}|acess\w{1,3}"
)
_MENTION = re.compile(rf"(?i)(?<![^\W_])(?:(?P<password>{_PASSWORD})|(?P<sign_in>{_SIGN_IN})|{_KEY})(?![^\W_])")
_STATED = re.compile(
    r"""(?ix) (?:\ (?:nuev|nov|antigu?|provis[oó]ri)a|\ ac?tual|\ temporal)?
        (?:\ +(?:for|of|de|del|do|da|para)(?:\ +[\w.-]+){1,5}?)? ["'*`]{0,2}
        (?: (?P<sign>\ ?[:=]\*{0,2}|\ (?:is|was|es|era|é|ist|est)(?:\ (?:now|ahora|agora))?:?(?=\s))
            (?:\ *|\s+(?:```\w*\s+)?(?=\S+\ *(?:\n|\Z)))
          | (?P<weak_sign>\ (?:->?|to|a|para)\ )(?=\S+\ *(?:\n|\Z)) )
        \*{0,2} (?:(?P<quote>["'`])(?P<quoted>[^\n`]{1,200}?)(?P=quote)|(?P<bare>[^\s"'`]{2,200}))"""
)
"""What follows the word for a password where its value is stated: `password for staging is X`."""
_CHANGE_VERB = re.compile(r"(?i)\b(?:(?:re)?set|chang|updat|cambi|pus|pon|tro[cq]|mud|alter)\w* (?:\w+ ){0,2}\Z")
_ACCOUNT_WORD = re.compile(r"(?i)\b(?:my|mi|el|la|sudo|root|admin|wi-?fi|db|ssh) \Z")
_REST_OF_A_PHRASE = re.compile(r"(?: [^\s.,;]+){1,6}(?=[.,;]?(?:\n|\Z)|[.,;] )")
_NAMED_AFTERWARDS = re.compile(
    rf"(?i)(?<!\S)(\S{{6,100}}) (?:is|was|as|es|era|como|é) (?:[\w']+ ){{0,3}}(?!pass\b)(?:{_PASSWORD})(?![^\W_])"
)
_AFTER_A_USER = re.compile(r"(?:\b(?i:admin\w{0,9}|root)|@[\w-]{1,60}\.[a-z.]{2,20})(?: / |:)(\S{6,100})")
_ORDINARY_WORDS = frozenset(
    """the not now still also too only just always never already being there here that this what same empty blank
    wrong right correct incorrect invalid valid missing required optional weak strong long short set sent
    reset kept null none true false string str and but for from with without very either case fine good bad
    different unknown shown hidden visible secret available ask see use your their one all any every plain
    una uno los las del por con sin muy que para otra mala nueva misma segura correcta incorrecta
    obligatoria vacía uma não com sem muito outra nova mesma errada correta incorreta obrigatória vazia a an
    in on at to of is it if or so no ok y e o en em de da do es el la""".split()  # noqa: SIM905
)
_PARTICIPLE = re.compile(r"[a-z]+(?:ed|ing|ly|able)")
_IS = re.compile(r"(?i)(?: (?:for|of|de|del|do|da)(?: [\w.-]+){1,3})?(?: (?:is|was|es|era|é)|:) [*`\"']*")
_WORD = re.compile(r"[^\s\"'`|<>]+")
_PUNCTUATION = "*_.,;:?()[]{}«»“”¿¡"
_NOT_A_VALUE = re.compile(
    r"\$[A-Z_][A-Z0-9_]*|\$[{(].*|\{\{.*|<[\w -]*>|\W+|\w+://.*|[\w.+-]+@[\w-]+\.[a-z.]+|--?[a-z-]+|@[a-z].*|#\d+"
    r"|[~.]*/[\w./@-]*|[\w./@-]+\.[a-z]{1,5}(?::[\d:-]+)?|[A-Z]{2,}(?:[_-][A-Z]+)*[_-]\d+|v?[\d.,:/-]+[a-zA-Z%]{0,3}|[0-9a-f]{7,8}"
)
"""A placeholder, an address, an option, a path, a ticket, a number or a short commit hash."""
_PATH_OR_NAME = re.compile(rf"{WORDS.pattern}|[a-z]+[/_][a-z]+[/_-].*|.*\]\(.*")
_AFTER_A_NAME = ("/", " with", " using", " con", " com")
"""What stands between a user and their password. After a verb such as "log in", so does "and"."""
_WINDOW_CHARS = 80
"""How far after the word for a secret its value may stand."""

_VALUE = r"""["']?(?P<value>[^\s"']{3,300})"""
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        rf"\b(?:[A-Z0-9]+_)*[A-Z]*(?:PASS(?:WORD|WD|PHRASE)?|_PWD?|_TOKEN|SENHA|CLAVE|CONTRASE[ÑN]A|SECRET)(?:_[A-Z0-9]+)*={_VALUE}",
        r"\b[A-Z_]{1,60}_KEY=[\"']?(?P<value>(?=[^\s\"']{0,60}\d)[^\s\"']{8,300})",
        rf"\b(?:mysql\w*|mariadb\w*)\b[^\n]{{0,200}}? -p{_VALUE}",
        rf"\b(?:sshpass|login|mongo\w*)\b[^\n]{{0,200}}? -p ?{_VALUE}",
        rf"\b(?:redis|valkey)-cli\b[^\n]{{0,200}}? -a {_VALUE}",
        rf"\bsqlcmd\b[^\n]{{0,200}}? -P ?{_VALUE}",
        rf"\b(?:un)?zip\b[^\n]{{0,200}}? -P ?{_VALUE}",
        rf"\bhtpasswd(?: -\w+){{0,3}} -\w*b\w*(?: -\w+){{0,3}} \S+ \S+ {_VALUE}",
        rf"\becho (?:-n )?{_VALUE}[\"']? ?\| ?(?:sudo -\w*S|(?:sudo )?chpasswd|[^\n|]{{0,200}}--password-stdin)",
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
_MIN_REPEAT_CHARS = 4
"""A shorter secret is not masked where it comes again."""
_MIN_PART_CHARS = 6
"""The same for a part of a secret."""
_MAX_LEARNED_VALUES = 1000


class Masker:
    """Masks the texts of one conversation. A value that it has seen hidden is masked wherever it comes again."""

    def __init__(self) -> None:
        self._values: dict[str, None] = {}

    def learn(self, texts: Iterable[str], private: Iterable[str] = ()) -> bool:
        """Note the secrets in some texts, and what was marked private. Says whether there were any."""
        values = [text[start:end] for text in texts for start, end, _ in likely_secrets(text)]
        values += [part for value in values for part in _revealing_parts(value)]
        for text in map(str.strip, private):
            values += [text, *(text[start:end] for start, end, _ in likely_secrets(text)), *_revealing_words(text)]
        values = [value for value in values if len(value) >= _MIN_REPEAT_CHARS and value not in MASK]
        self._values |= dict.fromkeys(values[:_MAX_LEARNED_VALUES])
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
        *_passwords_matching(_NAMED_AFTERWARDS, text),
        *_passwords_matching(_AFTER_A_USER, text),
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


def _revealing_parts(value: str) -> list[str]:
    """What a reply may repeat of a value: the end of `user:password`, or the first word of a phrase."""
    parts = [re.split("[:=]", value.rstrip("="))[-1], value.partition(" ")[0]]
    return [part for part in parts if len(part) >= _MIN_PART_CHARS and not part.startswith("-")]


def _revealing_words(private: str) -> list[str]:
    """The words of a private text that a reply could give it away by: numbers, names and codes."""
    words = [word.strip(_PUNCTUATION) for word in _WORD.findall(private)]
    return [word for at, word in enumerate(words) if not word.isalpha() or not (word if at else word[1:]).islower()]


def _after_mentions(text: str) -> Iterator[tuple[int, int]]:
    """The values that follow a word such as "password", "key" or "log in"."""
    for mention in _MENTION.finditer(text):
        if mention["password"] and (span := _stated_password(mention)):
            yield span
        line = text[mention.end() : mention.end() + 2 * _WINDOW_CHARS].partition("\n")[0]
        for word in _WORD.finditer(line):
            value = (
                word[0].rpartition("=")[2].strip(_PUNCTUATION)
                if "=" in word[0].rstrip("=")
                else word[0].strip(_PUNCTUATION)
            )
            if word.start() < _WINDOW_CHARS and _may_be_the_value(value, mention, line[: word.start()]):
                whole = _WORD.match(text, mention.end() + word.start())  # The line may have been cut within it.
                start = mention.end() + word.start() + word[0].rfind(value)
                yield start, whole.end() if whole and word.end() == 2 * _WINDOW_CHARS else start + len(value)


def _passwords_matching(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    """The words that a pattern points to, if they look like a password."""
    for found in pattern.finditer(text):
        value = found[1].strip(f"{_PUNCTUATION}`\"'")
        if _looks_like_a_password(value):
            start = text.index(value, found.start(1))
            yield start, start + len(value)


def _looks_like_a_password(value: str) -> bool:
    is_code = EXPRESSION.fullmatch(value) and not value.rstrip("!").isalpha()
    has_odd_letters = re.search(r"[^\W\d_]", value) and re.search(r"[\d!@#$%^&*+]", value)
    is_something_else = len(value) < 6 or _NOT_A_VALUE.fullmatch(value) or is_code
    return not is_something_else and bool(has_odd_letters or _has_random_case(value))


def _may_be_the_value(value: str, mention: re.Match[str], between: str) -> bool:
    is_stated = bool(_IS.fullmatch(between))
    if not _looks_like_a_password(value):
        is_number = bool(re.fullmatch(r"\d{4}[\d#-]*", value))
        return bool(mention["password"]) and is_number and len(between.split()) < 2
    separators = _AFTER_A_NAME if mention[0].lower().startswith("us") else (*_AFTER_A_NAME, " and", " y", " e")
    follows_a_name = between.rstrip(" *`\"'").endswith(separators)
    is_verb = mention[0].lower() == "pass" and between.strip() and not (is_stated or between.lstrip()[0] in ":=")
    if (mention["password"] and not is_verb) or (mention["sign_in"] and follows_a_name):
        return True
    if mention["sign_in"] or (len(value) == 40 and re.search(r"(?i)commit|sha|hash", between)):
        return False
    if is_stated and len(value) >= 8 and value.isalnum() and sum(map(str.isdigit, value)) >= 4:
        return True
    return len(value) >= 16 and not _PATH_OR_NAME.fullmatch(value)


def _stated_password(mention: re.Match[str]) -> tuple[int, int] | None:
    """After "is" or a colon, even a plain word may be the password. A passphrase takes the rest of its line."""
    text, word = mention.string, mention["password"].lower()
    is_of_a_login = word == "pass" and _ACCOUNT_WORD.search(
        text, max(mention.start() - _WINDOW_CHARS, 0), mention.start()
    )
    is_ambiguous = word in ("pass", "pin", "credential", "credentials") and not is_of_a_login
    if is_ambiguous or not (stated := _STATED.match(text, mention.end())):
        return None
    is_changed = _CHANGE_VERB.search(text, max(mention.start() - _WINDOW_CHARS, 0), mention.start())
    if stated["weak_sign"] and "-" not in stated["weak_sign"] and not is_changed:
        return None
    if stated["quoted"]:
        return None if _is_reference(stated["quoted"]) else stated.span("quoted")
    value, start, sign = stated["bare"].rstrip(".,;)*"), stated.start("bare"), stated["sign"] or ""
    is_ordinary = value.lower() in _ORDINARY_WORDS or _PARTICIPLE.fullmatch(value)
    end = start + len(value)
    rest = _REST_OF_A_PHRASE.match(text, end)
    more_words = rest[0].lower().split() if rest and _ORDINARY_WORDS.isdisjoint(rest[0].lower().split()) else []
    if word == "passphrase" and (":" in sign or not is_ordinary or len(more_words) >= 3):
        return start, start + len(text[start : start + 2 * _WINDOW_CHARS].partition("\n")[0])
    is_code = EXPRESSION.fullmatch(value) and (re.search(r"[.(\[]", value) or ("=" in sign and _is_a_name(value)))
    is_idiom = word == "clave" and re.fullmatch(r"[a-z]+[aei]r", value)  # "La clave es usar un índice".
    if is_ordinary or is_code or is_idiom or _is_reference(value):
        return None
    if rest and more_words and value.isalpha() and word != "clave" and "=" not in sign:
        return start, rest.end()
    return (start, end) if len(value) >= 3 else None


def _is_a_name(value: str) -> bool:
    """Whether what is assigned is a variable in a program, and not a word that was chosen as a password."""
    return not (value.isalpha() and value.islower()) or bool(_MENTION.search(value))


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
    return bool(re.search(r"\d", run)) and _has_random_case(run)


def _has_random_case(word: str) -> bool:
    """Whether small letters give way to capitals and digits more often than in any name."""
    changes = len(re.findall(r"[a-z][A-Z\d]|\d[A-Z]|[A-Z]\d", word))
    has_both_cases = word not in (word.lower(), word.upper())
    return has_both_cases and changes >= max(len(word) / 6, 3) and not WORDS.fullmatch(word)
