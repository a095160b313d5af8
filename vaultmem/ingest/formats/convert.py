"""Choosing the reader for a file, and loading it only then."""

from __future__ import annotations

import io
import re
from dataclasses import replace
from typing import TYPE_CHECKING
from zipfile import ZipFile

from vaultmem.base.dates import date_in
from vaultmem.base.errors import UnreadableNote
from vaultmem.ingest.formats.tables import check_size, read_csv
from vaultmem.ingest.formats.text import page_text, read_markdown, read_text
from vaultmem.ingest.pages import INSTALL, Page, TooLarge, UnusablePage

if TYPE_CHECKING:
    from vaultmem.ingest.formats.styles import FindSheet

KINDS = {
    **dict.fromkeys((".html", ".htm", ".xhtml", "text/html", "application/xhtml+xml"), "HTML"),
    **dict.fromkeys((".md", ".markdown", "text/markdown"), "Markdown"),
    **dict.fromkeys((".txt", ".text", "text/plain"), "text"),
    **dict.fromkeys((".pdf", "application/pdf"), "PDF"),
    **dict.fromkeys((".docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"), "DOCX"),
    **dict.fromkeys((".csv", ".tsv", "text/csv", "application/csv", "text/tab-separated-values"), "CSV"),
    **dict.fromkeys((".xlsx", ".xlsm", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"), "XLSX"),
}
"""By suffix and by media type."""
UNSUPPORTED = "this kind of file is not supported. Save it as Markdown, text, HTML, PDF, DOCX, CSV or XLSX."
NO_TEXT = "it has no text. If JavaScript draws the page, save it from a browser and ingest that file."
REDIRECTS = "it only sends the browser on to {}. Ingest that."

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def convert(
    kind: str,
    data: bytes,
    max_bytes: int,
    charset: str | None = None,
    url: str = "",
    find_sheet: FindSheet | None = None,
) -> Page:
    """Turn a file's bytes into a page. `kind` is a value of KINDS. `url` is the page's own. Raises UnusablePage."""
    try:
        page = _extract(kind, data, max_bytes, charset, url, find_sheet)
    except UnusablePage:
        raise
    except ImportError as error:
        raise UnusablePage(f"reading {kind} needs the ingest extra.", INSTALL) from error
    except UnreadableNote as error:
        raise UnusablePage(str(error)) from error
    except Exception as error:  # Parsers raise anything on a damaged file, and one file must not end the run.
        raise UnusablePage(f"it is broken, or no {kind} file ({type(error).__name__}). Save it anew.") from error
    check_size(len(page.body))
    title = " ".join(page.title.split())[:200]
    return replace(page, body=_cleaned(page.body), by_page=_cleaned(page.by_page), title=title)


def _cleaned(text: str) -> str:
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f\xad]", "", text).strip("\n").rstrip()
    return text and text + "\n"


def _extract(
    kind: str, data: bytes, max_bytes: int, charset: str | None, url: str, find_sheet: FindSheet | None
) -> Page:
    if kind == "PDF":
        from vaultmem.ingest.formats.pdf.reader import read_pdf

        return read_pdf(data)
    if kind == "DOCX":
        from vaultmem.ingest.formats.docx import read_docx

        date = _checked_archive_date(data, max_bytes, kind)
        return replace(read_docx(data), date=date)
    if kind == "HTML":
        from vaultmem.ingest.formats.html import read_html

        return read_html(data, charset, url, find_sheet)
    if kind == "XLSX":
        from vaultmem.ingest.formats.xlsx import read_xlsx

        date = _checked_archive_date(data, max_bytes, kind)
        return replace(read_xlsx(data), date=date)
    text = page_text(data, charset)
    if kind == "CSV":
        return read_csv(text)
    return read_markdown(text) if kind == "Markdown" else read_text(text)


def _checked_archive_date(data: bytes, max_bytes: int, kind: str) -> str | None:
    """The day on which a DOCX or XLSX file was saved. Raises UnusablePage if it would unpack to over `max_bytes`."""
    if data.startswith(_OLE_SIGNATURE):
        raise UnusablePage(f"it is encrypted, or in Office's old format. Save it as {kind} with no password.")
    with ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > max_bytes:
            raise TooLarge(max_bytes)
        core = archive.read("docProps/core.xml") if "docProps/core.xml" in archive.namelist() else b""
    modified = re.search(r":modified[^>]*>([\d-]{10})", core.decode(errors="replace"))
    return date_in(modified[1]) if modified else None
