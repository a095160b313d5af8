"""Making an HTML page's text say what a visitor sees.

What is hidden goes: a closed accordion is one click away, but a hidden "Sold out" badge is not true. What only markup
says is written out: cents, struck-out prices, ticks and e-mail addresses.
"""

import re

from bs4.element import NavigableString, Tag

from vaultmem.ingest.formats.elements import BLOCKS, HEADINGS, label_of, text_after, text_before, words
from vaultmem.ingest.formats.text import CURRENCY, LOWERED, RAISED

_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
_OUT_OF_SIGHT = re.compile(r"(?<![\w-])(?:font-size\s*:\s*0(?![.\d])|(?:left|top)\s*:\s*-\d{4})")
_ANIMATED = re.compile(r"animat|reveal|fade-?in|elementor-invisible|\bwow\b")
_HIDING_CLASSES = frozenset({"hidden", "hide", "d-none", "is-hidden", "u-hidden", "w-condition-invisible"})
_SHOWN_ON_SOME_SCREENS = re.compile(r"\b(?:sm|md|lg|xl|xxl|2xl)[:-](?:block|flex|grid|inline|table)")
_FOR_SCREEN_READERS = re.compile(r"sr-only|visually-?hidden|screen-reader|offscreen")
_TOGGLE = re.compile(r"accordion|collaps|faq|question|toggle|expand|disclosure|(?<![a-z])tabs?(?![a-z])")
_PANEL = re.compile(r"accordion|collaps|faq|answer|toggle|(?<![a-z])(?:tabs?|tabpanel|region|more|slide)(?![a-z])")
_PANEL_CLASSES = frozenset({"collapse", "tab-pane", "tabs-panel", "tabpanel", "accordion-content"})
_SLIDES = re.compile(r"carousel|slider|slides|switcher|tabs?-content")
_STATE = re.compile(r"badge|alert|error|success|status|toast|stock|sold|modal|spinner|loading|no-?results")
_ACTION = re.compile(r"(?i)cart|basket|\bbag\b|buy|submit|subscribe|checkout|warenkorb|panier|carrito")
_TARGETS = ("aria-controls", "data-target", "data-bs-target")

_CENTS = re.compile(r"(?<![a-z])(?:cents?|pence|decimals?|fraction)(?![a-z])")
_OLD_PRICE = re.compile(
    r"line-through|strike|(?<![a-z])(?:old|was|original|previous)[-_]*price|price[-_]+(?:old|was)(?![a-z])"
)
_ICON = re.compile(r"icon|(?<![a-z])(?:fa[srlb]?|bi|lucide|feather|material-symbols)(?![a-z])")
_NO = re.compile(r"(?<![a-z])(?:cross|times|xmark|x|close|clear|cancel|ban|remove|minus|no|false|excluded)(?![a-z])")
_YES = re.compile(r"(?<![a-z])(?:check|checkmark|tick|done|ok|yes|true|included)(?![a-z])")
_SPELT_ADDRESS = re.compile(r"(?i)(?<=\w) ?[\[({]at[\])}] ?((?:[\w-]+(?:\.| ?[\[({]dot[\])}] ?))+[a-z]{2,})")
_DOT = re.compile(r"(?i) ?[\[({]dot[\])}] ?")


def drop_hidden(page: Tag) -> None:
    """Remove what is hidden and no panel. The button that opens a panel becomes its heading."""
    tags = page.find_all(True)
    opened = {name for tag in tags for name in _targets(tag)}
    questions = [tag for tag in tags if tag.name == "button" and _opens_panel(tag)]
    unseen = [tag for tag in tags if (_is_hidden(tag) and not _is_panel(tag, opened)) or _is_said_twice(tag)]
    for tag in unseen:
        tag.extract()
    for button in questions:
        button.name = "span" if button.find_parent([*HEADINGS, "summary", "dt", "td", "th"]) else "summary"
    _name_tab_panels(page)


def _targets(tag: Tag) -> list[str]:
    """The ids of the elements that a click on this one shows."""
    link = words(tag, "href")
    return [name.lstrip("#") for name in [*words(tag, *_TARGETS).split(), *([link] if link[:1] == "#" else [])]]


def _is_hidden(tag: Tag) -> bool:
    classes = words(tag, "class")
    if _SHOWN_ON_SOME_SCREENS.search(classes) or _ANIMATED.search(classes):
        return False
    if _OUT_OF_SIGHT.search(words(tag, "style")) and not (tag.find(True) or _FOR_SCREEN_READERS.search(classes)):
        return True
    if tag.has_attr("hidden"):
        return words(tag, "hidden") != "until-found"
    return bool(_HIDING_STYLE.search(words(tag, "style")) or _HIDING_CLASSES.intersection(classes.split()))


def _is_said_twice(tag: Tag) -> bool:
    """Whether it is the styled copy of a price that its neighbour spells out for screen readers."""
    if words(tag, "aria-hidden") != "true" or not (digits := re.sub(r"\D", "", tag.get_text())):
        return False
    neighbours = filter(None, (tag.find_previous_sibling(True), tag.find_next_sibling(True)))
    spoken = (other.get_text() for other in neighbours if _FOR_SCREEN_READERS.search(words(other, "class")))
    return any(digits in re.sub(r"\D", "", text) for text in spoken)


def _is_panel(tag: Tag, opened: set[str]) -> bool:
    """Whether a hidden element is content that a click, or the end of loading, shows."""
    if tag.name in ("html", "body") or tag.find(["h1", "main"]):
        return True
    if tag.has_attr("id") and words(tag, "id") in opened:
        return True
    names = words(tag, "id", "class", "role")
    # A tab's id names its topic, which may well be stock or an order's status.
    is_named_panel = not _PANEL_CLASSES.isdisjoint(names.split())
    if _STATE.search(words(tag, "class") if is_named_panel else names):
        return False
    around = words(tag.parent, "class") if tag.parent and tag.name in BLOCKS else ""
    if _PANEL.search(names) or _SLIDES.search(f"{names} {around}"):
        return True
    above = tag.find_previous_sibling(True)
    if not above or tag.name not in BLOCKS:
        return False
    if above.name in HEADINGS and any(_TOGGLE.search(words(up, "class")) for up in tag.find_parents(limit=2)):
        return True
    button = above if above.name == "button" else above.find("button") if above.name in HEADINGS else None
    return _opens_panel(button) if button else above.name == "dt" or _is_toggle(above)


def _is_toggle(tag: Tag) -> bool:
    """Whether an element's markup or wording says that it opens something."""
    if tag.has_attr("aria-expanded") or tag.has_attr("aria-controls"):
        return True
    names = words(tag, "class", "role", "data-toggle", "data-bs-toggle", "onclick")
    return bool(_TOGGLE.search(names)) or tag.get_text().rstrip(" \n+").endswith(("?", "？", "؟"))


def _opens_panel(button: Tag) -> bool:
    """Whether a button is an accordion's question or a tab, and no action such as "Add to cart"."""
    if _is_toggle(button) or (button.parent and button.parent.name in HEADINGS):
        return True
    if _ACTION.search(f"{words(button, 'class', 'id', 'type', 'name')} {button.get_text()}"):
        return False
    below = button.find_next_sibling(True)
    if not below or below.name not in BLOCKS or _STATE.search(names := words(below, "id", "class", "role")):
        return False
    around = words(button.parent, "class") if button.parent else ""
    return _is_hidden(below) or "panel" in names or bool(_PANEL.search(f"{names} {around}"))


def _name_tab_panels(page: Tag) -> None:
    """Move each tab's name into its panel, so that a monthly price is not read as the yearly one."""
    panels = {words(panel, "id"): panel for panel in page.find_all(role="tabpanel", id=True)}
    for tab in page.find_all(role="tab"):
        if panel := next((panels[name] for name in _targets(tab) if name in panels), None):
            tab.name = "summary"
            panel.insert(0, tab.extract())


def spell_out(page: Tag) -> None:
    """Change a page in place, so that its plain text says what a visitor sees."""
    _reveal_email_addresses(page)
    for tag in page.find_all(["sup", "sub", "span", "small"]):
        if align := re.search(r"vertical-align\s*:\s*(su[pb])", words(tag, "style")):
            tag.name = align[1]
        if tag.name in ("sup", "sub") or _CENTS.search(words(tag, "class")):
            _write_small_digits(tag)
    _mark_struck_out(page)
    for cell in page.find_all(["td", "th"]):
        _name_icons(cell)
    for item in page.find_all("li"):
        _name_cross(item)


def _reveal_email_addresses(page: Tag) -> None:
    """Undo Cloudflare's encoding, text that a style turns around, and `name [at] host [dot] com`."""
    for tag in page.select("[data-cfemail]"):
        if address := _from_cloudflare(words(tag, "data-cfemail")):
            tag.replace_with(address)
    for link in page.find_all("a", href=re.compile("/cdn-cgi/l/email-protection")):
        link["href"] = "mailto:" + _from_cloudflare(words(link, "href").partition("#")[2])
    for tag in page.find_all(style=re.compile("bidi-override")):
        if "rtl" in words(tag, "style") and "@" in tag.get_text():
            tag.string = tag.get_text()[::-1]
    for text in page.find_all(string=_SPELT_ADDRESS):
        if type(text) is NavigableString and not text.find_parent(["pre", "code"]):
            text.replace_with(_DOT.sub(".", _SPELT_ADDRESS.sub(r"@\1", text)))


def _from_cloudflare(code: str) -> str:
    """The first byte is a key, and the rest are the address, XORed with it. Empty if the code is broken."""
    try:
        key, *data = bytes.fromhex(code)
        return bytes(byte ^ key for byte in data).decode()
    except ValueError:
        return ""


def _write_small_digits(tag: Tag) -> None:
    """Keep cents, a fraction, a power or a footnote's number from running into the number before it."""
    text, before, after = tag.get_text().strip(), text_before(tag), text_after(tag)
    amount = re.search(rf"({CURRENCY})?\s*(\d[\d.,]*)\s*({CURRENCY})?\s*\Z", before)
    cents = re.fullmatch(rf"\d\d\s*({CURRENCY})?", text)
    if amount and cents and not tag.find("a") and not re.search(r"[.,]\d\d?\Z", amount[2]):
        in_price = re.search("price|amount", " ".join(words(up, "class") for up in tag.find_parents(limit=2)))
        is_money = amount[1] or amount[3] or cents[1] or in_price or re.match(rf"\s*(?:{CURRENCY})", after)
        if is_money or tag.name not in ("sup", "sub"):
            _join_cents(tag, amount[2], amount[3] or "")
            return
    if tag.name == "sub" and before[-1:].isdigit():
        tag.string = text.translate(LOWERED)
    if tag.name != "sup":
        return
    if text.isdigit() and after.startswith(("/", "⁄")) and tag.find_next_sibling("sub"):
        tag.string = f" {text}"
    elif re.fullmatch(r"[-−+]?[\d, ]+", text):
        tag.string = text.translate(RAISED)
    elif text[:1].isdigit() or (len(text) == 1 and text.isascii() and text.isalpha() and before[-1:].isdigit()):
        tag.string = f"^{text}" if text != "e" else text  # In French, 2e is an ordinal.


def _join_cents(tag: Tag, whole: str, sign_between: str) -> None:
    """Move the cents to the end of the whole amount, after a decimal mark."""
    holder = tag.find_previous(string=re.compile(r"\d"))
    if holder is None:
        return
    mark = "," if re.search(r"\.\d{3}|,\Z", whole) else "."
    for between in holder.find_all_next(string=True, limit=3):
        if between.strip() not in ("", ".", ","):
            break
        between.extract()
    cents = tag.get_text().strip()
    start, end = re.split(r"(?<=\d)[.,]?(?=\D*\Z)", str(holder), maxsplit=1)
    holder.replace_with(f"{start}{mark}{cents}{end if sign_between else ''}")
    tag.extract()


def _mark_struck_out(page: Tag) -> None:
    """Make a `<del>` of all that a tag, a style or a class strikes out."""
    for tag in page.find_all(_is_struck_out):
        for part in tag.find_all(["td", "th", "li"]) or [tag]:
            if part.name in ("s", "strike", "del"):
                part.name = "del"
            else:
                mark = Tag(name="del")
                mark.extend(list(part.contents))
                part.append(mark)


def _is_struck_out(tag: Tag) -> bool:
    if tag.name in ("s", "strike") or "line-through" in words(tag, "style"):
        return True
    # A class may also name the box around both the old price and the new one.
    is_named = _OLD_PRICE.search(words(tag, "class")) and not tag.find(["s", "strike", "del"])
    return bool(is_named) and len(re.findall(r"\d[\d.,]*", tag.get_text())) <= 1 and len(tag.get_text().split()) < 8


def _icons(box: Tag) -> list[Tag]:
    """The pictures, and the elements that a font or a style sheet draws as one."""
    icons = []
    for tag in box.find_all(["svg", "img", "i", "span", "div", "input"]):
        is_ligature = "material-" in words(tag, "class")
        is_empty = not tag.get_text().strip() and not tag.find(True)
        if tag.name == "svg" or is_ligature or is_empty:
            icons.append(tag)
    return icons


def _yes_or_no(icon: Tag) -> str:
    """What an icon's names say, if it is a tick or a cross."""
    if icon.name == "input":
        return ("Yes" if icon.has_attr("checked") else "No") if words(icon, "type") == "checkbox" else ""
    files = [words(tag, "src", "href", "xlink:href").rpartition("/")[2] for tag in (icon, *icon.find_all("use"))]
    classes = [name for name in words(icon, "class").split() if not re.search(r"(?:^|-)x-|^no-|clear(?:fix|-)", name)]
    classes += ["x"] if re.search(r"\b(?:bi|lucide|feather|icon)-x\b", words(icon, "class")) else []
    names = " ".join([*classes, words(icon, "data-icon", "data-lucide"), *files, icon.get_text().lower()])
    return "No" if _NO.search(names) else "Yes" if _YES.search(names) else ""


def _name_icons(cell: Tag) -> None:
    """Put words for the icons in a table's cell: their labels, or else Yes and No."""
    if cell.find("table"):
        return
    icons = _icons(cell)
    has_text = len(cell.get_text(strip=True)) > sum(len(icon.get_text(strip=True)) for icon in icons)
    for icon in icons:
        label = label_of(icon) if not has_text or icon.name == "img" else ""
        if name := label or ("" if has_text else _yes_or_no(icon)):
            icon.replace_with(f" {name} ")
    if not cell.get_text().strip():
        labelled = cell.select_one("[aria-label]") or cell
        cell.string = label_of(labelled) or _yes_or_no(cell)


def _name_cross(item: Tag) -> None:
    """Say No for a cross in a list of features. Without it, the item would read as included."""
    for icon in _icons(item)[:1]:
        is_icon = icon.name in ("svg", "img", "i") or _ICON.search(words(icon, "class"))
        is_cross = _yes_or_no(icon) == "No" or re.fullmatch(r"(?i)no|not \w+|excluded", label_of(icon))
        is_bullet = "minus" in words(icon, "class") or icon.find_parent(["a", "button", "summary", *HEADINGS])
        if is_icon and is_cross and not is_bullet and not text_before(icon).strip():
            icon.replace_with(f"{label_of(icon) or 'No'}: ")
