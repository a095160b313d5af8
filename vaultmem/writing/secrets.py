"""Finding what is certainly a secret: by its shape, or by what it is assigned to.

These rules change what someone wrote on purpose, so code and prose must pass. Looking random is not enough: commit
hashes, UUIDs and error codes do too, and people search for them. likely_secrets.py has the rules for captured turns.
"""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from vaultmem.base.layout import Layout

if TYPE_CHECKING:
    from vaultmem.notes.note import Note

MASK = "(masked)"
NOT_A_SECRET = "not a secret"
"""On a line, these words mark what looks like a secret there as an example."""

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{0,40}-----|(?:(?:[\s>]|\\n)++[A-Za-z0-9+/=]{16,})++)"
)
_TOKEN = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])
      | (?:gh[pousr]_|github_pat_|glpat-|npm_|dop_v1_|shpat_|whsec_|vmt_|[sr]k_(?:live|test)_)[\w-]{16,}
      | (?:hf_|gsk_|r8_|pplx-|xai-|ntn_|lin_api_|sbp_|do[or]_v1_|shp(?:ca|pa|ss)_|rubygems_)[A-Za-z0-9]{30,}
      | (?:GOCSPX-|gl(?:dt|ft|rt|ptt|soat)-|GR1348941|AKCp|glsa_|dckr_pat_|sntry[su]_|hv[sb]\.|dp\.pt\.|PMAK-
          |ATATT3|sq0(?:atp|csp)-|xkeysib-|tskey-|pscale_(?:tkn|pw)_|APP_USR-)(?=[\w=-]{0,60}\d)[\w=-]{20,}
      | (?:dapi|SK)[0-9a-f]{32}\b | [0-9a-f]{32}-us\d{1,2}\b
      | sk-(?:ant-|proj-)[\w-]{16,} | (?<!-)sk-(?=[\w-]{0,40}[A-Za-z0-9]{16})[\w-]{20,}
      | (?:xox[abeprs]|xapp)-[\w-]{10,}
      | AIza[\w-]{30,} | ya29\.[\w-]{20,} | pypi-AgE[\w-]{20,} | AGE-SECRET-KEY-\w{20,}
      | SG\.[\w-]{16,}\.[\w-]{16,}
      | \d{8,10}:AA[\w-]{30,}
      | (?<![-_])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}
      | (?<=hooks\.slack\.com/services/)[\w/]{20,} | (?<=discord\.com/api/webhooks/)[\w/-]{20,}
    )""",
    re.VERBOSE | re.ASCII,
)
_PRIVATE_TEXT = re.compile(r"(?is)(?<!`)<private(?:\s[^<>]{0,200})?>(?:(?!<private[\s>]).)*?</private>")
_IN_URL = re.compile(r"://[^\s:/@]{0,200}:([^\s/]{1,300})@[\w\[]")
_IN_OPTION = re.compile(r"\bcurl\b[^\n]{0,300}? (?:-u|--user)[ =]?[\"']?[^\s:]{1,100}:([^\s\"']{1,300})")
_IN_HEADER = re.compile(
    r"(?i)(?:authorization[\"']?:\s*[\"']?(?:basic|token)|\bbearer) +((?=[\w.~+/-]{0,60}[\d=])[\w.~+/=-]{12,})"
)
_ASSIGNED = re.compile(
    r"""(?: (?P<password>pass(?:word|wd|phrase)|[_-]pass|(?-i:\bPASS)(?==)|(?<![a-z])pwd|contraseña|\bsenha)
          | secret(?:[_\ -]?key(?:_base)?)? | token | credentials?
          | (?:api|access|private|auth|account|signing|encryption|licen[sc]e)[_\ -]?key
          | (?P<any_key>(?-i:[A-Z]_KEY)) )
        ["'*`]{0,2} (?P<sign>[\ \t]*(?::=|=>|=(?!=)|::?)\*{0,2}[\ \t]*
          | (?-i:(?<=[A-Z]["'])),\ ?(?=["'])|\ (?:is|es|é)\ |\ )
        (?: (?P<quote>["'`]) (?P<quoted>[^\n]{1,500}?) (?P=quote) | (?P<bare>[^\s"'`]+) )""",
    re.VERBOSE | re.IGNORECASE,
)
_MAX_LINE_CHARS = 2000
_NAME_PARTS = ("pass", "pwd", "contrase", "senha", "secret", "token", "credent", "key")
"""Each name in `_ASSIGNED` holds one of these."""
_PLACEHOLDER = re.compile(
    r"\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$[{(].*|%\w+%|\{.*|[<\[(][A-Za-z _-]*[>\])]*"
    r"|~?\.{0,2}/[a-z0-9_./-]*|/(?:home|Users)/.*"
    r"|(?i:\W+|x+|true|false|null|none|yes|no|str|string|required|(?:os|process|self|settings|config|env)\..*"
    r"|undefined|nil|optional|unchanged|hidden|redacted|text|boolean|[a-z]+://.*"
    r"|your[-_].*|[a-z_-]+[-_](?:here|aqu[ií])|pass(?:word)?|contraseña|senha)"
)
EXPRESSION = re.compile(r"[$@&*]?[A-Za-z_]+(?:(?:\??\.|->|::)[A-Za-z_]+)*+(?:\[[\w+:-]*\]?|\([\w.,*=(]*\)*|<\w+>)*+!?")
"""Such as `tokens[0]`, `user.password` or `load_key(path)`, and also a plain word."""
WORDS = re.compile(r"(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+|(?<![A-Za-z\d])\d++|\d{1,3}+(?!\d)|[-_./ ])++")
"""A name such as `primaryColor` or `color-blue-500`."""
_KNOWN_BY_SHAPE = ("private key", "token", "private text")
_IS = ("is", "es", "é")
_EMPHASISED_WORD = re.compile(r"[*¡]*[^\W\d_A-Z]+[*!?:]*")
"""As in "the password is **required**" or "the password is wrong!"."""
_ERROR_CODE = re.compile(r"[A-Z]+(?:[_-][A-Z0-9]+)+")

_CARD_GAP = r"(?:[ \u00a0\u202f]{1,2}|[-–.]| - )"
_CARD_SHAPES = (
    rf"\d{{4}}(?:{_CARD_GAP}\d{{4}}){{3}}|\d{{8}}{_CARD_GAP}\d{{8}}|\d{{13,16}}|\d{{4}}(?:{_CARD_GAP}\d{{3}}){{3}}",
    rf"\d{{4}}{_CARD_GAP}\d{{6}}{_CARD_GAP}\d{{4,5}}|\d{{4}}(?:{_CARD_GAP}\d{{4}}){{2}}{_CARD_GAP}\d{{3}}",
    rf"\d{{4}}(?:{_CARD_GAP}\d{{4}}){{3}}{_CARD_GAP}\d{{3}}|62\d{{17}}",
)
# Not a part of a longer number or an id. The lookahead lets matches overlap, as when a year stands before a card.
_CARD_NUMBERS = [
    re.compile(rf"(?<![\dA-Za-z_+])(?<!\d[-.,])(?=(?P<number>{shape})(?![\dA-Za-z_]|-[A-Za-z]))")
    for shape in _CARD_SHAPES
]
_ISSUER_PREFIX = re.compile(
    r"(?=\d{16}(?:\d{3})?\Z)(?:4|5[0-8]|2[2-7]|35|6)"  # Visa, Mastercard, Maestro, Mir, JCB, Discover, UnionPay.
    r"|(?=\d{15}\Z)3[47]"  # American Express.
    r"|(?=\d{14}\Z)3[068]"  # Diners Club.
    r"|(?=\d{13}\Z)4"  # Older Visa cards, which look like the bar codes of products.
)
_ENDS_IN_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: [A-Z\d]{4}){0,4} \Z")
_SECURITY_CODE = re.compile(r"(?i)\b(?:cv[cv]2?|security code)\W{0,3}(?:is |es )?(\d{3,4})\b")
_CARD_WORDS = re.compile(r"(?i)card|visa|charge|\bpa[iy]|\bexp|\bcv[cv]|tarjeta|cart[aã]o|carte|karte|cobr|\bpag|venc")
_OTHER_NUMBER_LABEL = re.compile(
    r"(?i)\b(?:order|invoice|tracking|parcel|shipment|ticket|booking|ref(?:erence)?|serial|imei|ean|isbn|sku|id|pedido"
    r"|orden|factura|fatura|env[ií]o|seguimiento|rastreio|encomenda|commande|bestell\w*|rechnung\w*)\b"
    r"(?:\W{1,3}(?:number|no|nr|n[º°]|n[uú]mero|code|is|was|es|é)\b){0,3}\W{0,4}\Z"
)
_CARD_HINT = re.compile(r"\d{4}\D{0,3}\d{3}")


class Secret(NamedTuple):
    """Where a secret stands in a text, and what kind it is."""

    start: int
    end: int
    kind: str


def find_secrets(text: str, *, by_shape: bool = False) -> list[Secret]:
    """The secrets in a text. `by_shape` is for where a named password is meant to be read, as on a site's page."""
    return joined(secret for secret in _candidates(text) if not by_shape or secret.kind in _KNOWN_BY_SHAPE)


def joined(secrets: Iterable[Secret]) -> list[Secret]:
    """In order, with overlapping ones as one."""
    found: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: (secret.start, -secret.end)):
        if found and secret.start < found[-1].end:
            found[-1] = found[-1]._replace(end=max(found[-1].end, secret.end))
        else:
            found.append(secret)
    return found


def unmasked_secrets(text: str, *, by_shape: bool = False) -> list[Secret]:
    """As `find_secrets`, without those that are masked already or stand on a line marked NOT_A_SECRET."""
    found = []
    for secret in find_secrets(text, by_shape=by_shape):
        line_end = text.find("\n", secret.start, secret.start + _MAX_LINE_CHARS)
        before = text[max(secret.start - _MAX_LINE_CHARS, 0) : secret.start].rpartition("\n")[2]
        line = before + text[secret.start : line_end if line_end >= 0 else secret.start + _MAX_LINE_CHARS]
        if MASK not in text[secret.start : secret.end + 1] and NOT_A_SECRET not in line:
            found.append(secret)
    return found


def without_secrets(text: str, *, by_shape: bool = False) -> str:
    """The text for a prompt or for the index. Every line keeps its number."""
    pieces, done = [], 0
    for start, end, _ in unmasked_secrets(text, by_shape=by_shape):
        pieces += [text[done:start], MASK, "\n" * text.count("\n", start, end)]
        done = end
    return "".join(pieces) + text[done:]


def masked_note(note: "Note", layout: Layout) -> "Note":
    """A note without the secrets in its properties and its body. It is for reading only."""
    by_shape, head = layout.is_public(note.path), note.text[: note.body_start]
    if (masked_head := without_secrets(head, by_shape=by_shape)) != head:
        version, note = note.version, type(note)(note.path, (masked_head + note.body).encode())
        note.version = version
    return note.with_body(without_secrets(note.body, by_shape=by_shape))


def as_served(note: "Note", layout: Layout) -> "Note":
    """A note as a prompt may quote it: without secrets and comments."""
    return masked_note(note, layout).without_comments()


def exposes_a_secret(old: str, new: str) -> bool:
    """Whether an edit leaves a secret's value in place, and takes away what shows it to be one."""
    values = {old[start:end] for start, end, _ in unmasked_secrets(old)}
    if not values:
        return False
    before, after = masked(old)[0], masked(new)[0]
    return any(after.count(value) > before.count(value) for value in values)


def _candidates(text: str) -> Iterator[Secret]:
    yield from (Secret(*match.span(), "private key") for match in _PRIVATE_KEY.finditer(text))
    yield from (Secret(*match.span(), "token") for match in _TOKEN.finditer(text))
    yield from (Secret(start, end, "card number") for start, end in _card_spans(text))
    folded = text.casefold()  # Most texts lack the words that the slower searches need.
    if "<private" in folded:
        yield from (Secret(*match.span(), "private text") for match in _PRIVATE_TEXT.finditer(text))
    if "authorization" in folded or "bearer" in folded:
        yield from (Secret(*match.span(1), "token") for match in _IN_HEADER.finditer(text))
    for match in (*_IN_URL.finditer(text), *(_IN_OPTION.finditer(text) if "curl" in folded else ())):
        if not _PLACEHOLDER.fullmatch(match[1]):
            yield Secret(match.start(1), match.end(1), "password")
    if not any(part in folded for part in _NAME_PARTS):
        return
    at = 0
    while assigned := _ASSIGNED.search(text, at):
        if secret := _assigned_secret(assigned, text):
            yield secret
            at = secret.end
        else:
            at = assigned.end("sign")


def _assigned_secret(match: re.Match[str], text: str) -> Secret | None:
    """The secret in a match of `_ASSIGNED`, if its value is one.

    `password: see the safe` is prose. Unless it is plainly assigned, a value must not look like a word.
    """
    start = match.start("quoted" if match["quoted"] else "bare")
    value = match["quoted"] or re.sub(r"&\w+=.*", "", match["bare"]).rstrip(".,;)}")
    sign = match["sign"].strip(" \t*")
    if sign in _IS and _EMPHASISED_WORD.fullmatch(value) and not match["quoted"]:
        return None
    end = start + len(value)
    is_flag = re.search(r"--[\w-]*\Z", text[max(match.start() - 30, 0) : match.start()])
    if len(value) < 3 or _PLACEHOLDER.fullmatch(value) or (not sign and not is_flag):
        return None
    is_variable = not match["quoted"] and match["sign"] == "=" and text[match.start() : match.start("sign")].isupper()
    word = value if match["password"] else value.strip("*")  # It may be in italics.
    is_word = word.isalpha() and (word[1:].islower() or word.lower() == word.upper())  # In any script.
    is_words = is_word or bool(WORDS.fullmatch(value) or _ERROR_CODE.fullmatch(value))
    if not match["quoted"] and _is_code(value, match["sign"], is_variable=is_variable):
        return None
    unlike_a_word = len(value) >= 6 and re.search(r"\d|[!@#$%^&*+]", value) and not _ERROR_CODE.fullmatch(value)
    looks_random = len(value) >= 8 and " " not in value and not is_words and not value.isdigit()
    if match["password"] and " " in value and match["password"].lower() in value.lower():
        return None  # A message, such as "password": "Password is too short".
    if match["password"]:
        ends_the_line = text[end : end + 1] in ("", "\n")
        plainly_assigned = sign not in ("", *_IS) and (match["quoted"] or "=" in sign or ends_the_line)
        return Secret(start, end, "password") if plainly_assigned or unlike_a_word or looks_random else None
    if match["any_key"]:  # CACHE_KEY=users names no secret.
        return Secret(start, end, "key") if len(value) >= 12 and looks_random else None
    is_setting = is_variable and not value.isdigit() and len(value) >= 6
    return Secret(start, end, "key") if is_setting or looks_random else None


def _is_code(value: str, sign: str, *, is_variable: bool) -> bool:
    """Whether a value is a name in a program. A plain word is one only in `a = word`, or if it names a secret."""
    if not EXPRESSION.fullmatch(value):
        return False
    if not value.isalpha():
        return bool(re.search(r"[.(\[<]|->", value)) or (not is_variable and bool(WORDS.fullmatch(value)))
    names_a_secret = any(part in value.lower() for part in _NAME_PARTS)
    return not is_variable and bool(WORDS.fullmatch(value)) and (" =" in sign or names_a_secret)


def masked(
    text: str, before: str = "", after: str = "", known: str = "", *, by_shape: bool = False
) -> tuple[str, list[str]]:
    """The text with its secrets masked, and their kinds.

    `before` and `after` will stand around it, and may hold the name that shows it is a secret.
    One that `known` already holds is not new, and stays.
    """
    pieces, kinds, done = [], [], 0
    whole = before + text + after
    old = {known[secret.start : secret.end] for secret in find_secrets(known)}
    for secret in find_secrets(whole, by_shape=by_shape):
        start, end = max(secret.start - len(before), 0), min(secret.end - len(before), len(text))
        if start < end and whole[secret.start : secret.end] not in old:
            pieces += [text[done:start], MASK]
            kinds.append(secret.kind)
            done = end
    return "".join(pieces) + text[done:], kinds


def _card_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where card numbers stand, and the security codes that come with them.

    A number needs an issuer's prefix, one of that issuer's lengths, and a right check digit. The few order numbers,
    timestamps and phone numbers that have all three are known by the word before them.
    """
    if not _CARD_HINT.search(text):
        return
    spans = [found.span("number") for shape in _CARD_NUMBERS for found in shape.finditer(text) if _is_card(found)]
    yield from spans
    if spans:
        yield from (found.span(1) for found in _SECURITY_CODE.finditer(text))


def _is_card(found: re.Match[str]) -> bool:
    digits = [int(char) for char in found["number"] if char.isdecimal()]
    before = found.string[max(found.start() - 40, 0) : found.start()]
    around = before + found.string[found.start() : found.end("number") + 20]
    if _OTHER_NUMBER_LABEL.search(before) or (len(digits) == 13 and not _CARD_WORDS.search(around)):
        return False
    return (
        bool(_ISSUER_PREFIX.match("".join(map(str, digits))))
        and _passes_luhn(digits)
        and not _ENDS_IN_IBAN.search(before)
    )


def _passes_luhn(digits: list[int]) -> bool:
    doubled = (sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
    return (sum(digits[::-2]) + sum(doubled)) % 10 == 0
