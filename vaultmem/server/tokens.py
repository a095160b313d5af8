"""Bearer tokens. Only their hashes are kept, in the machine's settings folder: never in the vault."""

import hashlib
import json
import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from vaultmem.base.errors import InvalidSettings, NotFound, Refused
from vaultmem.base.files import UNSETTLED, change_stamp, replace_file
from vaultmem.base.names import checked_name
from vaultmem.base.places import config_dir, vault_id
from vaultmem.base.processes import locked
from vaultmem.base.scopes import TEAM, Scopes


@dataclass(frozen=True)
class Grant:
    """What the holder of one token may do."""

    name: str
    operator: str
    scopes: Sequence[str]
    read_only: bool
    created: str


@dataclass(frozen=True)
class NewToken(Grant):
    """A grant with its token, which is shown only this once."""

    token: str


@dataclass(frozen=True)
class GrantList:
    """Grants, without their tokens."""

    tokens: tuple[Grant, ...]


class Tokens:
    """The tokens of one vault on this machine."""

    def __init__(self, root: Path) -> None:
        self._file = config_dir() / "tokens" / f"{vault_id(root)}.json"
        self._cached: tuple[str, dict[str, Grant]] = (UNSETTLED, {})

    def add(self, name: str, operator: str | None, scopes: Sequence[str] | None, read_only: bool) -> NewToken:
        Scopes.parse(scopes)
        name, token = checked_name(name, "token"), f"vmt_{secrets.token_urlsafe(32)}"
        grant = Grant(
            name,
            checked_name(operator or name, "operator"),
            tuple(scopes or [TEAM]),
            read_only,
            f"{datetime.now(UTC):%Y-%m-%d}",
        )
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self._file.parent):
            grants = self._load()
            if any(known.name == name for known in grants.values()):
                raise Refused(f"a token is called {name!r} already.", "Choose another name, or revoke that one.")
            self._save(grants | {digest_of(token): grant})
        return NewToken(**vars(grant), token=token)

    def list(self) -> GrantList:
        return GrantList(tuple(self._load().values()))

    def revoke(self, name: str) -> GrantList:
        """End a token, and return its grant."""
        if not (gone := tuple(grant for grant in self._load().values() if grant.name == name)):
            raise NotFound(f"no token is called {name!r}.", "`vaultmem token list` gives their names.")
        with locked(self._file.parent):
            self._save({digest: grant for digest, grant in self._load().items() if grant.name != name})
        return GrantList(gone)

    def grant_for(self, token: str) -> Grant | None:
        """A token's grant, if it has one. The file is read again only once it has changed, so revoking works at once.

        The time of the lookup can tell something of a hash at most, and that leads to no token.
        """
        return self.grant_with(digest_of(token))

    def grant_with(self, digest: str) -> Grant | None:
        try:
            stamp = change_stamp(self._file.stat(), time.time_ns())
        except OSError:
            stamp = UNSETTLED
        cached_stamp, grants = self._cached
        if stamp == UNSETTLED or stamp != cached_stamp:
            grants = self._load()
            self._cached = (stamp, grants)
        return grants.get(digest)

    def _load(self) -> dict[str, Grant]:
        try:
            return {digest: Grant(**fields) for digest, fields in json.loads(self._file.read_bytes()).items()}
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError, AttributeError):
            raise InvalidSettings(f"{self._file} cannot be read.", "Delete it, and add the tokens again.") from None

    def _save(self, grants: dict[str, Grant]) -> None:
        replace_file(
            self._file, json.dumps({digest: asdict(g) for digest, g in grants.items()}, indent=1).encode(), mode=0o600
        )


def digest_of(token: str) -> str:
    """What is stored for a token. That is 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
