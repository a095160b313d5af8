"""Finding payment cards in a text.

A number counts only with an issuer's prefix, one of that issuer's lengths, and a right check digit. Order numbers,
timestamps and phone numbers seldom have all three. Those that do are known by the word before them.
"""

import re
from collections.abc import Iterator

_GAP = r"(?:[ \u00a0\u202f]{1,2}|[-–.]| - )"
_SHAPES = (
    rf"\d{{4}}(?:{_GAP}\d{{4}}){{3}}|\d{{8}}{_GAP}\d{{8}}|\d{{13,16}}|\d{{4}}(?:{_GAP}\d{{3}}){{3}}",
    rf"\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}|\d{{4}}(?:{_GAP}\d{{4}}){{2}}{_GAP}\d{{3}}",
    rf"\d{{4}}(?:{_GAP}\d{{4}}){{3}}{_GAP}\d{{3}}|62\d{{17}}",
)
# Not a part of a longer number or an id. The lookahead lets matches overlap, as when a year stands before a card.
_NUMBERS = [
    re.compile(rf"(?<![\dA-Za-z_+])(?<!\d[-.,])(?=(?P<number>{shape})(?![\dA-Za-z_]|-[A-Za-z]))") for shape in _SHAPES
]
_ISSUED = re.compile(
    r"(?=\d{16}(?:\d{3})?\Z)(?:4|5[0-8]|2[2-7]|35|6)"  # Visa, Mastercard, Maestro, Mir, JCB, Discover, UnionPay.
    r"|(?=\d{15}\Z)3[47]"  # American Express.
    r"|(?=\d{14}\Z)3[068]"  # Diners Club.
    r"|(?=\d{13}\Z)4"  # Older Visa cards, which look like the bar codes of products.
)
_ENDS_IN_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: [A-Z\d]{4}){0,4} \Z")
_SECURITY_CODE = re.compile(r"(?i)\b(?:cv[cv]2?|security code)\W{0,3}(?:is |es )?(\d{3,4})\b")
_OF_A_CARD = re.compile(r"(?i)card|visa|charge|\bpa[iy]|\bexp|\bcv[cv]|tarjeta|cart[aã]o|carte|karte|cobr|\bpag|venc")
_OF_SOMETHING_ELSE = re.compile(
    r"(?i)\b(?:order|invoice|tracking|parcel|shipment|ticket|booking|ref(?:erence)?|serial|imei|ean|isbn|sku|id|pedido"
    r"|orden|factura|fatura|env[ií]o|seguimiento|rastreio|encomenda|commande|bestell\w*|rechnung\w*)\b"
    r"(?:\W{1,3}(?:number|no|nr|n[º°]|n[uú]mero|code|is|was|es|é)\b){0,3}\W{0,4}\Z"
)
_FOUR_DIGITS = re.compile(r"\d{4}\D{0,3}\d{3}")


def card_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where card numbers stand, and the security codes that come with them."""
    if not _FOUR_DIGITS.search(text):
        return
    spans = [found.span("number") for shape in _NUMBERS for found in shape.finditer(text) if _is_card(found)]
    yield from spans
    if spans:
        yield from (found.span(1) for found in _SECURITY_CODE.finditer(text))


def _is_card(found: re.Match[str]) -> bool:
    digits = [int(char) for char in found["number"] if char.isdecimal()]
    before = found.string[max(found.start() - 40, 0) : found.start()]
    around = before + found.string[found.start() : found.end("number") + 20]
    if _OF_SOMETHING_ELSE.search(before) or (len(digits) == 13 and not _OF_A_CARD.search(around)):
        return False
    return bool(_ISSUED.match("".join(map(str, digits)))) and _passes_luhn(digits) and not _ENDS_IN_IBAN.search(before)


def _passes_luhn(digits: list[int]) -> bool:
    doubled = (sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
    return (sum(digits[::-2]) + sum(doubled)) % 10 == 0
