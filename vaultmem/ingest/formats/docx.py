"""Word files, by way of mammoth's HTML. What mammoth would misread is first rewritten in the file's XML."""

import io
import re
from collections.abc import Iterator
from functools import cache
from typing import Any
from zipfile import ZipFile

import mammoth
from bs4 import BeautifulSoup
from lxml import etree

from vaultmem.base.wording import listed
from vaultmem.ingest.formats.elements import place_footnotes, write_out_links
from vaultmem.ingest.formats.markdown import to_markdown
from vaultmem.ingest.formats.text import CONTACT
from vaultmem.ingest.formats.visible import spell_out
from vaultmem.ingest.pages import Page

_WORD_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='List Number'] => ol > li:fresh
"""
_TEXT_PARTS = re.compile(r"word/(document|footnotes|endnotes|header|footer)\d*\.xml")
_WRAPPER = "smartTag"  # mammoth reads what is inside it, and nothing more.
_READ_AS = {"cr": "br", "ptab": "tab"} | dict.fromkeys(("fldSimple", "dir", "bdo", "ruby", "rubyBase"), _WRAPPER)
_NOT_READ = {"oMath": "equations", "chart": "charts", "relIds": "diagrams", "OLEObject": "embedded files"}
_NOT_READ |= {"altChunk": "embedded files"}
_OFF = (None, "0", "false", "off")

Element = Any


def read_docx(data: bytes) -> Page:
    """A Word file as a page: as it prints, with its changes accepted."""
    with ZipFile(io.BytesIO(data)) as archive:
        word = _WordFile(archive)
        converted = mammoth.convert_to_html(word.rewritten(), style_map=_WORD_STYLES, convert_image=lambda image: [])
    ignored = (re.search(r"element was ignored: (w:\w+)|(w:sym)", each.message) for each in converted.messages)
    unread = word.unread | {found[1] or "symbols" for found in ignored if found and found[1] in (None, *word.with_text)}
    warnings = [f"its {listed(sorted(unread))} cannot be read. Put their facts in its text."] if unread else []
    warnings += ["its hidden text is left out."] if word.has_hidden else []
    soup = BeautifulSoup(f"<body>{converted.value}</body>", "lxml")
    title = soup.h1.get_text() if soup.h1 else ""
    place_footnotes(soup)
    spell_out(soup)
    for box in soup.find_all("input"):
        box.replace_with("☒" if box.has_attr("checked") else "☐")
    write_out_links(soup, "")
    return Page(to_markdown(soup), title, warning=" Also, ".join(warnings))


class _WordFile:
    """The parts of one file, and what rewriting them has found."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        styles = self._part("word/styles.xml").findall("{*}style")
        self._styles = {_attribute(style, "styleId"): style for style in styles}
        self._inherited = cache(self._style_properties)
        self.has_hidden = False
        self.unread: set[str] = set()
        self.with_text: set[str] = set()
        """The names of the elements that hold text, which must be named if mammoth ignores them."""

    def rewritten(self) -> io.BytesIO:
        parts = {name: self._part(name) for name in self._archive.namelist() if _TEXT_PARTS.fullmatch(name)}
        for root in parts.values():
            self._rewrite(root)
        for name, root in parts.items():
            if (body := root.find("{*}body")) is not None:
                body[:0] = list(self._running("header", name, parts))
                body.extend(list(self._running("footer", name, parts)))
        file = io.BytesIO()
        with ZipFile(file, "w") as archive:
            for name in dict.fromkeys(self._archive.namelist()):
                archive.writestr(name, etree.tostring(parts[name]) if name in parts else self._archive.read(name))
        return file

    def _part(self, name: str) -> Element:
        data = self._archive.read(name) if name in self._archive.namelist() else b"<none/>"
        return etree.fromstring(data, etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True))

    def _rewrite(self, root: Element) -> None:
        for choice in root.findall(".//{*}Fallback/../{*}Choice"):
            choice.clear()
        has_backdrop = bool(root.xpath("//*[local-name()='background' or @behindDoc='1' or local-name()='pict']"))
        for run in root.findall(".//{*}r"):
            self._apply_styles(run, has_backdrop=has_backdrop)
        for box in reversed(root.findall(".//{*}txbxContent")):  # mammoth finds text boxes only in some shapes.
            if next(box.iterancestors("{*}del", "{*}moveFrom"), None) is None:
                anchor = next(box.iterancestors("{*}p"))
                for block in reversed(list(box)):
                    anchor.addnext(block)
        for element in root.iter():
            name = etree.QName(element).localname
            if name in _NOT_READ:
                self.unread.add(_NOT_READ[name])
            elif name in _READ_AS:
                element.tag = _named(element, _READ_AS[name])
            elif name == "br":
                element.attrib.clear()  # A page break also parts two words.
            elif name != "rt" and element.find("{*}r/{*}t") is not None:
                self.with_text.add(f"w:{name}")

    def _apply_styles(self, run: Element, *, has_backdrop: bool) -> None:
        """Empty a run that is hidden, and write into it what its styles strike out or raise."""
        paragraph = next(run.iterancestors("{*}p"), run)
        styles = (_attribute(paragraph.find("{*}pPr/{*}pStyle")), _attribute(run.find("{*}rPr/{*}rStyle")))
        look = self._inherited(styles[0]) | self._inherited(styles[1]) | _properties(paragraph.find("{*}pPr"))
        look |= _properties(run.find("{*}rPr"))
        is_on_colour = (
            has_backdrop or {"shd", "highlight"} & look.keys() or any(True for _ in run.iterancestors("{*}tc"))
        )
        is_white = look.get("color", "").upper() == "FFFFFF" and not is_on_colour
        if look.get("vanish") not in _OFF or is_white:
            self.has_hidden |= bool(_text(run).strip())
            run[:] = run.findall("{*}fldChar")
            return
        own = etree.Element(_named(run, "rPr")) if run.find("{*}rPr") is None else run.find("{*}rPr")
        run.insert(0, own)
        value = _named(run, "val")
        if look.get("strike") not in _OFF or look.get("dstrike") not in _OFF:
            own.insert(0, etree.Element(_named(run, "strike")))
        is_raised = re.match("[1-9]", look.get("position", "")) and _text(run).isdigit()
        if align := "superscript" if is_raised else look.get("vertAlign"):
            own.insert(0, etree.Element(_named(run, "vertAlign"), {value: align}))

    def _style_properties(self, id: str | None) -> dict[str, str]:
        """With those of the styles that it is based on."""
        chain = []
        while (style := self._styles.get(id)) is not None and style not in chain:
            chain.append(style)
            id = _attribute(style.find("{*}basedOn"))
        parts = (part for style in reversed(chain) for part in (style.find("{*}pPr"), style.find("{*}rPr")))
        return {name: value for part in parts for name, value in _properties(part).items()}

    def _running(self, kind: str, document: str, parts: dict[str, Element]) -> Iterator[Element]:
        """The paragraphs of the headers or footers that print, each once, but none that just numbers the pages."""
        links = self._part(f"word/_rels/{document.removeprefix('word/')}.rels")
        targets = {link.get("Id"): "word/" + link.get("Target").rpartition("/")[2] for link in links}
        switches = _properties(self._part("word/settings.xml"))
        seen = {""}
        for reference in parts[document].findall(f".//{{*}}{kind}Reference"):
            switch = {"first": "titlePg", "even": "evenAndOddHeaders"}.get(_attribute(reference, "type") or "")
            part = parts.get(targets.get(_attribute(reference, "id"), ""))
            if part is None or (switch and (switches | _properties(reference.getparent())).get(switch) in _OFF):
                continue
            etree.strip_elements(part, "{*}drawing", "{*}pict", "{*}object")  # They name their files by the part's ids.
            etree.strip_tags(part, "{*}hyperlink")
            for paragraph in part.findall(".//{*}p"):
                text = _text(paragraph).strip()
                is_numbering = re.search(rb"""(?:instr="|instrText[^>]*>)\s*PAGE\b""", etree.tostring(paragraph))
                if text not in seen and (not is_numbering or CONTACT.search(text)):
                    seen.add(text)
                    yield paragraph


def _attribute(element: Element, name: str = "val") -> str | None:
    """Whatever its namespace, since Word's strict format has another."""
    attributes = {} if element is None else element.attrib
    return next((value for key, value in attributes.items() if key.endswith(f"}}{name}")), None)


def _properties(holder: Element) -> dict[str, str]:
    return {etree.QName(each).localname: _attribute(each) or "1" for each in ([] if holder is None else holder)}


def _named(beside: Element, name: str) -> str:
    return f"{{{etree.QName(beside).namespace}}}{name}"


def _text(element: Element) -> str:
    return "".join(text.text or "" for text in element.iter("{*}t"))
