"""Bearer tokens. Only their hashes are kept, in the machine's settings folder: never in the vault."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from vaultmem.base.errors import InvalidInput, NotFound, Refused
from vaultmem.base.files import UNSETTLED, change_stamp
from vaultmem.base.machine_files import StoredTokens, changing_tokens, load_tokens, tokens_file, unreadable_tokens
from vaultmem.base.names import checked_name
from vaultmem.base.scopes import TEAM, Scopes

_MOST_DAYS = 36_500


@dataclass(frozen=True)
class Grant:
    """What the holder of one token may do."""

    name: str
    operator: str
    scopes: Sequence[str]
    read_only: bool
    created: str
    expires: str | None = field(default=None, kw_only=True)
    """The last day on which it works, in UTC."""

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires < _today().isoformat()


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
        self._file = tokens_file(root)
        self._cached: tuple[str, dict[str, Grant]] = (UNSETTLED, {})

    def add(
        self, name: str, operator: str | None, scopes: Sequence[str] | None, read_only: bool, days: int | None = None
    ) -> NewToken:
        """Make a token. With `days`, it expires after so many."""
        Scopes.parse(scopes)
        name = checked_name(name, "token")
        operator = checked_name(operator or name, "operator")
        grant = Grant(name, operator, tuple(scopes or [TEAM]), read_only, _today().isoformat(), expires=_last_day(days))
        with changing_tokens(self._file) as stored:
            if any(known.name == name for known in self._grants(stored).values()):
                raise Refused(
                    f"a token is called {name!r} already.", "Choose another name, or rotate or revoke that one."
                )
            return _issue(stored, grant)

    def list(self) -> GrantList:
        return GrantList(tuple(self._load().values()))

    def revoke(self, name: str) -> GrantList:
        """End a token, and return its grant."""
        with changing_tokens(self._file) as stored:
            return GrantList(self._end(stored, name))

    def rotate(self, name: str, days: int | None = None) -> NewToken:
        """End a token, and make another with its rights. That lasts `days`, or as long as the old one was to."""
        with changing_tokens(self._file) as stored:
            old = self._end(stored, name)[-1]
            if days is None and old.expires:
                days = (date.fromisoformat(old.expires) - date.fromisoformat(old.created)).days
            return _issue(stored, replace(old, created=_today().isoformat(), expires=_last_day(days)))

    def grant_for(self, token: str) -> Grant | None:
        """A token's grant, while it holds. The file is read again only once it has changed, so revoking works at once.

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
        grant = grants.get(digest)
        return None if grant is None or grant.has_expired else grant

    def hashes(self) -> set[str]:
        return set(self._load())

    def _end(self, stored: StoredTokens, name: str) -> tuple[Grant, ...]:
        ended = {digest: grant for digest, grant in self._grants(stored).items() if grant.name == name}
        if not ended:
            raise NotFound(f"no token is called {name!r}.", "`vaultmem token list` gives their names.")
        stored.update(dict.fromkeys(ended))
        return tuple(ended.values())

    def _load(self) -> dict[str, Grant]:
        return self._grants(load_tokens(self._file))

    def _grants(self, stored: StoredTokens) -> dict[str, Grant]:
        try:
            return {digest: Grant(**fields) for digest, fields in stored.items() if fields}
        except TypeError:
            raise unreadable_tokens(self._file) from None


def _issue(stored: StoredTokens, grant: Grant) -> NewToken:
    token = f"vmt_{secrets.token_urlsafe(32)}"
    stored[digest_of(token)] = asdict(grant)
    return NewToken(**vars(grant), token=token)


def _today() -> date:
    return datetime.now(UTC).date()


def _last_day(days: int | None) -> str | None:
    if days is None:
        return None
    if not 1 <= days <= _MOST_DAYS:
        raise InvalidInput(f"a token cannot last {days} days.", f"Give --days from 1 to {_MOST_DAYS}.")
    return (_today() + timedelta(days=days)).isoformat()


def digest_of(token: str) -> str:
    """What is stored for a token. That is 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
