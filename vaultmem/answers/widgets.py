"""Which sites have a chat box, and on whose pages. This machine's settings hold that, so no pull can turn one on."""

import html
import json
import re
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from vaultmem.base.errors import InvalidInput, InvalidSettings, StorageFailed
from vaultmem.base.files import replace_file
from vaultmem.base.names import file_name
from vaultmem.base.places import widgets_file
from vaultmem.base.processes import locked

_LOCAL_SERVER = "http://127.0.0.1:8765"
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
        self._file = widgets_file(root)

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
        try:
            return {name: ChatBox(**fields) for name, fields in json.loads(self._file.read_bytes()).items()}
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError, AttributeError):
            cure = "Delete it, and run `vaultmem site widget` again."
            raise InvalidSettings(f"{self._file} cannot be read.", cure) from None

    def _save(self, name: str, box: ChatBox) -> None:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with locked(self._file.parent):
                boxes = {name: asdict(each) for name, each in (self._load() | {name: box}).items()}
                replace_file(self._file, json.dumps(boxes, indent=1).encode(), mode=0o600)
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
