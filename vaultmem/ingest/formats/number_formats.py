"""A spreadsheet's value as its cell's format shows it."""

import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from itertools import takewhile

_FORMAT_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|General|.', re.IGNORECASE)
_PLACEHOLDERS = ("0", "#", "?")
_SAME_NUMBER = Fraction(1, 10**9)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


def shown(value: object, number_format: str) -> str:
    """A cell's text. Dates are written as ISO 8601, which no reader can take for another day."""
    sections: list[list[str]] = [[]]
    for token in _FORMAT_TOKEN.findall(number_format or "General"):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if isinstance(value, bool):
        value = "Yes" if value else "No"
    if isinstance(value, str):
        tokens = sections[-1] if len(sections) > 3 or "@" in sections[-1] else ["@"]
        return "".join(value if token == "@" else _literal([token]) for token in tokens)
    if isinstance(value, int | float):
        return _number(Decimal(f"{value:.15g}"), sections)
    parts = {token.lower() for token in sections[0]}
    if isinstance(value, datetime) and "h" in parts and parts.isdisjoint("dy"):
        value = value.time()
    if isinstance(value, date) and "y" in parts and "d" not in parts:
        return f"{value:%Y-%m}" if "m" in parts else f"{value:%Y}"
    if isinstance(value, datetime) and value.time() != time() and (parts.isdisjoint("dy") or "h" in parts):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, time):
        return value.isoformat("seconds" if value.second else "minutes")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
    return "" if value is None else str(value)


def _section_for(value: Decimal, sections: list[list[str]]) -> list[str] | None:
    """The first whose condition holds. Unless they state others, those are: positive, negative, and the rest."""
    unstated = {1: [], 2: ["[>=0]"]}.get(len(sections), ["[>0]", "[<0]"])
    for at, tokens in enumerate(sections):
        condition = next(filter(None, map(_CONDITION.fullmatch, [*tokens, *unstated[at : at + 1]])), None)
        if not condition or _COMPARISONS[condition[1]](value, Decimal(condition[2])):
            return tokens
    return None


def _number(value: Decimal, sections: list[list[str]]) -> str:
    """A number in a format such as `"£"#,##0.00`. With an exponent, the plain number."""
    sections = [tokens for tokens in sections[:3] if "@" not in tokens] or [["General"]]
    tokens = _section_for(value, sections)
    if tokens is None or {"E", "e"}.intersection(tokens):
        return f"{value:f}"
    if not any(token in _PLACEHOLDERS or token.lower() == "general" for token in tokens):
        return _literal(tokens).strip()
    sign = "-" if value < 0 else ""
    if sign and tokens is not sections[0] and not any(map(_CONDITION.fullmatch, sections[0])):
        if _words(tokens) != _words(sections[0]):
            sign = ""  # It is said in words, such as "owed".
        elif "0" in sections[0] or "#" in sections[0]:
            tokens = sections[0]  # Red, or brackets, would not read as a minus.
    value = abs(value) * (100 if "%" in tokens else 1)
    places = [at for at, token in enumerate(tokens) if token in _PLACEHOLDERS or token.lower() == "general"]
    if not value and set(tokens[places[0] : places[-1] + 1]) == {"?"}:  # Only pads the dash that stands for zero.
        return _literal([token for token in tokens if token != "?"]).strip()
    first = places[0] - (tokens[places[0] - 1 : places[0]] == ["."])
    before, pattern, after = tokens[:first], tokens[first : places[-1] + 1], tokens[places[-1] + 1 :]
    thousands = len(list(takewhile(",".__eq__, after)))
    if thousands and not _words(after):  # Only a heading would say that it shows thousands, and a row is quoted alone.
        return f"{sign}{_literal(before)}{value:f}"
    if "/" in pattern or after[:1] == ["/"]:
        fixed = "".join(takewhile(str.isdigit, after[1:])) if after[:1] == ["/"] else ""
        digits, after = _fraction(value, pattern, fixed), after[len(fixed) + 1 :] if fixed else after
    else:
        digits, after = _digits(value / 1000**thousands, pattern), after[thousands:]
    return f"{sign}{_literal(before)}{digits}{_literal(after)}".strip()


def _fraction(value: Decimal, pattern: list[str], fixed: str) -> str:
    """Such as `2 1/2`. `fixed` is the denominator, if the format states one. One that would round is given plain."""
    largest = int(fixed) if fixed else 10 ** len("".join(pattern).partition("/")[2]) - 1
    fraction = Fraction(value).limit_denominator(max(largest, 1))
    if abs(fraction - Fraction(value)) > _SAME_NUMBER:
        return f"{value:f}"
    whole, rest = divmod(fraction, 1)
    return " ".join(str(part) for part in (whole, rest) if part) or "0"


def _words(tokens: list[str]) -> list[str]:
    return re.findall(r"[^\W\d]+", _literal(tokens))


def _digits(value: Decimal, pattern: list[str]) -> str:
    """A number that is not negative, in the part of a format from its first digit to its last."""
    if pattern[0].lower() == "general":
        return f"{value:f}"
    whole, _, decimals = "".join(token for token in pattern if token in (*_PLACEHOLDERS, ".", ",")).partition(".")
    rounded = value.quantize(Decimal(10) ** -len(decimals), ROUND_HALF_UP, Context(prec=400))
    integer, _, fraction = format(rounded, ",f" if "," in whole else "f").partition(".")
    integer = integer.zfill(whole.count("0"))
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    if not decimals and "," not in whole:
        return _in_groups(integer, pattern)
    return f"{integer}.{fraction}" if fraction else integer


def _in_groups(digits: str, pattern: list[str]) -> str:
    """Digits with the marks that a format puts between them, as for a phone number."""
    parts = []
    for token in reversed(pattern):
        if token in _PLACEHOLDERS:
            parts.append(digits[-1:])
            digits = digits[:-1]
        elif digits:
            parts.append(_literal([token]))
    return digits + "".join(reversed(parts))


def _literal(tokens: list[str]) -> str:
    """The text that these parts of a format show. Colours and padding show none."""
    parts = []
    for token in tokens:
        if token.startswith("[$"):  # A currency and its locale.
            parts.append(token[2:-1].partition("-")[0])
        elif token[0] not in "[_*":
            parts.append(token.removeprefix("\\").strip('"'))
    return "".join(parts)
