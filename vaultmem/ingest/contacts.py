"""One note for the contact details and the links that a site repeats around all of its pages."""

import re
from collections import Counter
from dataclasses import replace

from vaultmem.ingest.formats.text import as_plain
from vaultmem.ingest.pages import Page, SourcePages, digest, is_url

TITLE = "Contact details"
_NAME = "contact-details"


def contacts_id(origin: str, source: str) -> str:
    """The id of a source's contact note. A URL's id holds in the whole site, and a file's only in its source."""
    return digest(f"\0{_NAME} {origin if is_url(source) else ''}")


def add_contact_pages(all_sources: list[SourcePages]) -> None:
    """Give each source a page of the contact details that no source before it has.

    Where there are links but no details, they go at the end of the front page.
    """
    known: list[str] = []
    for source_pages in all_sources:
        found = [(source, page) for source, page in source_pages.pages.values() if page.surroundings]
        if not found:
            continue
        found.sort(key=lambda pair: (len(re.sub(r"index\.\w+$", "", pair[0])), pair[0]))  # The front page is first.
        details, links = _new_lines([page for _, page in found], known)
        source, front_page = found[0]
        listed = "\n## Links\n\n" + "".join(f"- {as_plain(link)}\n" for link in links) if links else ""
        if details:
            body = "\n\n".join([f"# {TITLE}", *map(as_plain, details)]) + "\n" + listed
            source_pages.pages[contacts_id(source_pages.origin, source)] = source, Page(body, TITLE, name=_NAME)
        elif links:
            id = next(id for id, (_, page) in source_pages.pages.items() if page is front_page)
            source_pages.pages[id] = source, replace(front_page, body=front_page.body + listed)


def _new_lines(pages: list[Page], known: list[str]) -> tuple[list[str], list[str]]:
    """The details and the links of these pages that are not `known` yet. They are added to it."""
    from vaultmem.ingest.formats.elements import shows  # It needs the ingest extra, as these pages did.

    around = [page.surroundings for page in pages if page.surroundings]
    details: list[str] = []
    for block in dict.fromkeys(block for each in around for block in each.blocks):
        earlier = "\n".join(known + details)
        details += [line for line in block if not shows(earlier, _value_of(line))]
    for label, value in dict.fromkeys(detail for each in around for detail in each.details):
        earlier = "\n".join(known + details)
        if not all(shows(earlier, part) for part in (value.split(", ")[:1] if "Address" in label else [value])):
            details.append(f"{label}: {value}")
    # A link that few pages have, such as a button to share that page, is not the site's.
    counts = Counter(address for each in around for _, address in each.links)
    names = {address: name for each in reversed(around) for name, address in each.links}
    lines = (f"{names[address]}: {address}" for address, count in counts.items() if count * 2 >= len(around))
    links = [line for line in lines if line not in known]
    known += details + links
    return details, links


def _value_of(line: str) -> str:
    return line.removeprefix("Phone: ").removeprefix("Email: ").removeprefix("Address: ")
