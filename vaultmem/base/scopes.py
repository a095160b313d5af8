"""The parts of a vault that a caller may see."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from vaultmem.base.errors import InvalidInput, Refused
from vaultmem.base.names import file_name, nfc

TEAM = "team"
_SCOPE_NAMES = "team, people, person:ID, sites, site:NAME, staff or staff:NAME"
_GROUPS = {"person": "people", "site": "sites", "staff": "staff"}


def person_scope(folder: str) -> str:
    """By the path of the person's folder, which `Tree.person_folder` gives."""
    return f"person:{folder.rpartition('/')[2]}"


def staff_scope(site: str) -> str:
    return f"staff:{file_name(site)}"


def site_scope(site: str) -> str:
    return f"site:{file_name(site)}"


def names_of(scope: str) -> tuple[str, ...]:
    """A note's scope, and the group that holds it."""
    group = _GROUPS.get(scope.partition(":")[0])
    return (scope, group) if group else (scope,)


@dataclass(frozen=True)
class Scopes:
    """`team`; `person:FOLDER`, `site:FOLDER` and `staff:FOLDER`; and `people`, `sites` and `staff` for all of those.

    None at all is the owner's view: everything. A staff scope includes its site's.
    """

    names: tuple[str, ...] = ()
    persons: tuple[str, ...] = ()
    """The ids of the people to whom the caller is limited. Hand-off notes quote others, so they are closed."""

    @classmethod
    def parse(cls, given: str | Iterable[str] | None) -> "Scopes":
        names, persons = set(), set()
        if isinstance(given, str):
            given = [given]
        for text in given or ():
            kind, _, name = text.partition(":")
            if text in (TEAM, *_GROUPS.values()):
                names.add(text)
            elif kind in _GROUPS and name.strip():
                names.add(f"{kind}:{file_name(name)}")
                if kind == "person":
                    persons.add(nfc(name))
            else:
                raise InvalidInput(f"{text!r} is no scope.", f"Use {_SCOPE_NAMES}.")
            if kind == "staff":
                names.add(site_scope(name) if name else "sites")
        return cls(tuple(sorted(names)), () if "people" in names else tuple(sorted(persons)))

    @property
    def with_all_handoffs(self) -> "Scopes":
        """For code that opens a site's hand-offs for a customer, and sees to it that they get only their own part."""
        of_sites = ("staff" + name.removeprefix("site").removeprefix("s") for name in self.names if name[:4] == "site")
        return Scopes(tuple(sorted({*self.names, *of_sites})))

    def with_folders(self, folders_of: Callable[[str], Iterable[str]]) -> "Scopes":
        """The same, where each person's scope is named by the folders that they have now."""
        others = (name for name in self.names if not name.startswith("person:"))
        own = (person_scope(folder) for person in self.persons for folder in folders_of(person))
        return Scopes(tuple(sorted({*others, *own})), self.persons)

    @property
    def sole_person(self) -> str | None:
        return self.persons[0] if len(self.persons) == 1 else None

    def allows(self, scope: str) -> bool:
        return not self.names or any(name in self.names for name in names_of(scope))

    def reaches(self, kind: str) -> bool:
        """Whether any scope of this kind is open: `team`, `person`, `site` or `staff`."""
        return not self.names or any(name.partition(":")[0] in (kind, _GROUPS.get(kind)) for name in self.names)

    def only(self, scope: str) -> "Scopes":
        """Narrowed to one scope. Raises Refused, in words that do not tell whether it exists."""
        if not self.allows(scope):
            raise Refused(
                f"that is outside the scopes that are open here: {', '.join(self.names)}.",
                "Only whoever gave you those can widen them.",
            )
        return Scopes((scope,))


EVERY_SCOPE = Scopes()
