"""The kinds of note, in one table.

To add a kind: give it a row here. If it has a folder, also add that to `Folders` in settings/schema.py, and
its template to vault/templates/.
"""

from typing import NamedTuple


class Kind(NamedTuple):
    """One kind of note, and how it is treated."""

    name: str
    folder: str = ""
    """The setting under `[folders]` that says where such notes lie."""
    folder_names: tuple[str, ...] = ()
    """What people call that folder, so that `init` can adopt theirs."""
    in_operator_folder: str = ""
    """The file or folder of such notes within an operator's folder."""
    in_person_folder: str = ""
    holds_entries: bool = False
    """It is a list of entries, in the format of entries/."""
    is_fixed: bool = False
    """Its place decides its kind, whatever its `type` property says."""
    is_recallable: bool = True
    """It may be recalled into a prompt. Instructions and bookkeeping may not."""
    serves_drafts: bool = True
    """It may be recalled while its status is still `proposed`."""
    is_history: bool = False
    """It holds the past or other people's words, which nobody should rewrite to mend a link."""
    is_wiki: bool = False
    """It is a page of the team's wiki, which links should lead to."""
    counted_as: str = ""
    """Its line in `status`."""


def _wiki(name: str, *folder_names: str) -> Kind:
    folder = folder_names[0] if folder_names else ""
    return Kind(name, folder, folder_names, is_wiki=True, counted_as="wiki notes")


_ENTRIES = Kind("", holds_entries=True, is_fixed=True, is_history=True)
_BOOKKEEPING = _ENTRIES._replace(is_recallable=False)

KINDS = (
    WIKI := _wiki("wiki"),
    CLIENT := _wiki("client", "clients", "clientes", "customers", "kunden"),
    PROJECT := _wiki("project", "projects", "proyectos", "projekte", "projets"),
    SERVER := _wiki("server", "servers", "servidores", "hosts"),
    DECISION := _wiki("decision", "decisions", "decisiones", "adr", "adrs"),
    STANDARD := _wiki("standard", "standards", "estandares", "normas", "conventions"),
    TASK := _wiki("task", "tasks", "tareas", "todo"),
    SOURCE := _wiki("source"),
    DOCUMENT := Kind("document", is_fixed=True, is_history=True, counted_as="wiki notes"),
    VIEWS := Kind("views", is_recallable=False),
    REFLECTION := Kind("reflection", counted_as="wiki notes"),
    TEMPLATE := Kind(
        "template", "templates", ("templates", "plantillas", "vorlagen"), is_fixed=True, is_recallable=False
    ),
    LESSON := Kind("lesson", "lessons", serves_drafts=False, counted_as="lessons"),
    RULES := Kind("rules", in_operator_folder="rules.md", is_fixed=True, is_recallable=False),
    HOT := _ENTRIES._replace(name="hot", in_operator_folder="hot.md", is_history=False, counted_as="hot topics"),
    LOG := _ENTRIES._replace(name="log", in_operator_folder="log", counted_as="log lines"),
    EPISODE := _ENTRIES._replace(name="episode", in_operator_folder="episodes", counted_as="episodes"),
    SESSION := _ENTRIES._replace(name="session", in_operator_folder="sessions", counted_as="turns"),
    FACT := _ENTRIES._replace(name="fact", in_person_folder="facts.md", counted_as="facts"),
    MESSAGE := _ENTRIES._replace(name="message", in_person_folder="messages", counted_as="messages"),
    PAGE := Kind("page", "sites", serves_drafts=False, is_history=True, counted_as="site pages"),
    HANDOFF := Kind("handoff", "handoffs", is_fixed=True, is_recallable=False, is_history=True, counted_as="hand-offs"),
    TOMBSTONE := _BOOKKEEPING._replace(
        name="tombstone", in_operator_folder="forgotten.md", in_person_folder="forgotten.md"
    ),
    MERGE := _BOOKKEEPING._replace(name="merge", in_person_folder="merged.md"),
    REPOSITORY := _BOOKKEEPING._replace(name="repository", in_operator_folder="repositories.md"),
    RETRACTION := _BOOKKEEPING._replace(name="retraction", in_operator_folder="retracted.md"),
    USE := _BOOKKEEPING._replace(name="use", in_operator_folder="used.md"),
    DISTILLED := _BOOKKEEPING._replace(
        name="distilled", in_operator_folder="distilled.md", in_person_folder="distilled.md"
    ),
)

# A note's `type` cannot make it a file of entries, or anything else that only its place decides.
_BY_TYPE = {kind.name: kind for kind in KINDS if not kind.is_fixed}


def of_type(name: str) -> Kind:
    """The kind that a `type` property names. A vault's own types are wiki pages."""
    return _BY_TYPE.get(name) or _wiki(name)


OF_THE_PAST = (LOG, MESSAGE, SESSION, EPISODE)
"""Their files are only appended to, and in time they are most of a vault."""
