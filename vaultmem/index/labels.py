"""Labels say what a passage is and where it lies. Every filter, and every scope, is a choice of labels."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from vaultmem.base.encoding import without_surrogates
from vaultmem.base.kinds import HANDOFF, Kind
from vaultmem.base.names import fold, project_key
from vaultmem.base.scopes import Scopes

EVERY = "every"
RECALLABLE = "recallable"
RETIRED = "retired"
"""It would be recallable if it still held. It may lead to its successor."""
CLOSED = "closed"
"""It is done or retired."""
UNDATED = "undated"


def label(facet: str, value: str) -> str:
    value = " ".join(fold(without_surrogates(value)).split())
    return f"{facet}:{value if len(value) <= 100 else hashlib.sha256(value.encode()).hexdigest()}"


def kind_label(kind: Kind) -> str:
    return label("kind", kind.name)


def project_label(project: str | None) -> str:
    return label("project", project_key(project))


def labels_of_project(keys: Collection[str]) -> list[str]:
    """Those of what belongs to a project, or to none. Without a project there is nothing to choose by."""
    return [*map(project_label, sorted(keys)), project_label(None)] if keys else []


def scope_label(name: str) -> str:
    """Not folded: two folders that differ only by case are two scopes."""
    return f"scope:{name}"


def property_label(name: str, value: str) -> str:
    return label("where", f"{name.strip()}={link_target(value)}")


def link_target(value: str) -> str:
    """A link counts as its target, so that `client=Acme` finds `client: "[[Acme]]"`."""
    if value.startswith("[[") and value.endswith("]]"):
        value = value[2:-2].partition("|")[0].rpartition("/")[2]
    return value.strip()


def languages_in_labels(labels: Iterable[str]) -> list[str]:
    return [name.partition(":")[2] for name in labels if name.startswith("language:")]


def day_number(date: str | None) -> int:
    return int(date.replace("-", "")) if date else 0


@dataclass(frozen=True)
class Selection:
    """The passages that carry a label of each group, lie within the days, and hold each phrase."""

    groups: tuple[tuple[str, ...], ...] = ()
    without: tuple[str, ...] = ()
    days: tuple[int, int] | None = None
    phrases: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def of(cls, scopes: Scopes) -> "Selection":
        within = cls().having(*map(scope_label, scopes.names))
        return within.besides(kind_label(HANDOFF)) if scopes.persons else within

    def servable(self, project_keys: Collection[str] = (), *, or_retired: bool = False) -> "Selection":
        """What the policy lets into a prompt. With a project: what belongs to it, or to none."""
        projects = labels_of_project(project_keys)
        return self.having(*((RECALLABLE, RETIRED) if or_retired else (RECALLABLE,))).having(*projects)

    def having(self, *any_of: str) -> "Selection":
        return Selection((*self.groups, any_of), self.without, self.days, self.phrases) if any_of else self

    def besides(self, *labels: str) -> "Selection":
        return Selection(self.groups, (*self.without, *labels), self.days, self.phrases)


EVERYTHING = Selection()
