"""Which sites have a chat box, and on whose pages. This machine's settings hold that, so no pull can turn one on."""

import html
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vaultmem.base.errors import InvalidInput, StorageFailed
from vaultmem.base.machine_files import changing, load, machine_file
from vaultmem.base.names import file_name

_LOCAL_SERVER = "http://127.0.0.1:8765"
_REDO = "run `vaultmem site widget`"
_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:]+")


@dataclass(frozen=True)
class ChatBox:
    """As it is stored."""

    site: str
    id: str
    """It stands in the tag, so it is no secret. It tells two vaults' sites of one name apart."""
    origins: Sequence[str]
    url: str | None = None


@dataclass(frozen=True)
class Widget:
    """A site's chat box. With no `origins` it is off, and has no tag."""

    site: str
    origins: tuple[str, ...]
    tag: str | None
    warnings: tuple[str, ...] = ()


class Widgets:
    """One vault's, by the name of the site's folder."""

    def __init__(self, root: Path) -> None:
        self._file = machine_file("widgets", root)

    def with_id(self, id: str) -> ChatBox | None:
        return next((box for box in self._load().values() if box.id == id and box.origins), None)

    def described(self, site: str, hosts: Sequence[str]) -> Widget:
        """Without an address of its own, the tag names the first of the server's `hosts`."""
        box = self._load().get(file_name(site))
        if not box or not box.origins:
            return Widget(site, (), None)
        url = box.url or (f"https://{hosts[0]}" if hosts else _LOCAL_SERVER)
        tag = f'<script src="{html.escape(url)}/widget.js" data-site="{html.escape(box.id)}" async></script>'
        is_guess = not box.url and not hosts
        guessed = f"the tag names {url}, which only this machine can reach. Give the server's address with --url."
        return Widget(site, tuple(box.origins), tag, (guessed,) * is_guess)

    def set(self, site: str, origins: Sequence[str], url: str | None) -> None:
        """The origins replace the earlier ones. The id stays, so that a tag that was pasted goes on working."""
        checked = list(dict.fromkeys(map(origin_of, origins)))
        name = file_name(site)
        box = self._load().get(name) or ChatBox(site, f"{name}-{secrets.token_hex(4)}", ())
        if not checked and not box.origins:
            raise InvalidInput("the chat box is off until it has an origin.", "Add --origin https://shop.example.")
        self._save(name, replace(box, origins=checked or box.origins, url=origin_of(url) if url else box.url))

    def remove(self, site: str) -> None:
        if box := self._load().get(file_name(site)):
            self._save(file_name(site), replace(box, origins=()))

    def _load(self) -> dict[str, ChatBox]:
        return load(self._file, dict[str, ChatBox], _REDO)

    def _save(self, name: str, box: ChatBox) -> None:
        try:
            with changing(self._file, dict[str, ChatBox], _REDO) as boxes:
                boxes[name] = box
        except OSError as error:
            raise StorageFailed(f"{self._file} cannot be written: {error.strerror}. It is unchanged.") from error


def origin_of(address: str) -> str:
    """As a browser sends it: the scheme, the host, and the port unless it is the usual one. A path is dropped."""
    import httpx

    wrong = InvalidInput(f"{address!r} is no origin.", "Give one such as https://shop.example, with no wildcard.")
    try:
        url = httpx.URL(address.strip())
    except (httpx.InvalidURL, ValueError):
        raise wrong from None
    if url.scheme not in ("http", "https") or url.userinfo or not _HOST.fullmatch(url.raw_host.decode().lower()):
        raise wrong
    origin = f"{url.scheme}://{url.netloc.decode().lower()}"
    return origin.removesuffix(":443" if url.scheme == "https" else ":80")
