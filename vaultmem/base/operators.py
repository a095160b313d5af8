"""Who is writing."""

import os

from vaultmem.base.errors import InvalidInput
from vaultmem.base.names import nfc, slug

_LONGEST, _LONGEST_ID = 100, 1000


def operator_name(given: str | None, of_machine: str) -> str:
    """The name that was given, else the machine's, else `<user>-<host>`."""
    return checked_name(given or of_machine or _default(), "operator")


def checked_name(name: str, role: str) -> str:
    if not name.strip() or len(name) > _LONGEST or not name.isprintable():
        raise InvalidInput(f"{name[:_LONGEST]!r} cannot name this {role}. Use one line of 1 to {_LONGEST} characters.")
    return nfc(name.strip())


def checked_id(name: str, role: str) -> str:
    """A caller's id is taken exactly as it is: two that differ by a space are two people."""
    if not name.strip() or len(name) > _LONGEST_ID:
        raise InvalidInput(f"the {role}'s id must have 1 to {_LONGEST_ID} characters, not only spaces.")
    return name


def _default() -> str:
    import getpass

    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = "user"
    host = os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")
    return slug(f"{user}-{host.partition('.')[0]}") or "operator"
