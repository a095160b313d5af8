"""Whether a note still holds: what the words in `status` mean, and which notes it replaces or is replaced by."""

import re
from enum import StrEnum

from vaultmem.base.names import fold
from vaultmem.base.settings.schema import StatusWords
from vaultmem.notes.decision_records import predecessors_in, successors_in
from vaultmem.notes.note import Note

# What follows a status without changing it, as in "superseded by [[X]]", "done (March)" or "done 2026-03-01".
_REMARK = re.compile(r"(?<=\w)(?: (?:by|on|por|par|durch|el|em|le|am)\b| ?[(,;:.]| [-–—] | \[\[| \d).*", re.DOTALL)

_WIKILINK = re.compile(r"\[\[([^\[\]|#]+)")
_IN_PROSE = re.compile(r"(?i)\b(?:super[sc]eded|replaced|reemplazad[oa]|sustituid[oa])\b[^\n\[]{0,60}\b(?:by|por) \[\[")


class Status(StrEnum):
    ACTIVE = "active"
    """It holds, or is being worked on. A note with no status is active."""
    PROPOSED = "proposed"
    """Nobody has accepted it yet."""
    DONE = "done"
    """The work is finished, and the note is still true."""
    RETIRED = "retired"
    """It no longer holds, or was given up."""
    UNKNOWN = "unknown"


# English, Spanish, Portuguese, French and German, in that order. An ending after a slash is a second form.
_WORDS = {
    Status.ACTIVE: """
        active, open, current, accepted, approved, adopted, published, live, valid, in force, confirmed, final, todo,
        to do, doing, in progress, ongoing, started, not started, blocked, waiting, on hold, backlog, planned,
        activo/a, abierto/a, vigente, aceptado/a, aprobado/a, publicado/a, en curso, en progreso, por hacer,
        ativo/a, aberto/a, aceito/a, aceite, aprovado/a, em vigor, em andamento, em curso, a fazer,
        actif, ouvert, ouverte, accepte, acceptee, approuve, approuvee, publie, publiee, valide, validee, en vigueur,
        en cours, a faire,
        aktiv, offen, gultig, aktuell, akzeptiert, angenommen, genehmigt, freigegeben, veroffentlicht, in arbeit,
        in bearbeitung""",
    Status.PROPOSED: """
        proposed, draft, suggested, pending, review, in review, needs review, unreviewed, unpublished, wip, idea,
        propuesto/a, borrador, pendiente, en revision,
        proposto/a, rascunho, pendente, em revisao,
        propose, proposee, brouillon, en attente, a valider,
        vorgeschlagen, vorschlag, entwurf, ausstehend, in prufung""",
    Status.DONE: """
        done, closed, complete, completed, finished, resolved, fixed, shipped, implemented, delivered, ✅, ✔, ✓, ☑,
        hecho/a, cerrado/a, completado/a, completo/a, terminado/a, finalizado/a, resuelto/a, realizado/a,
        feito/a, fechado/a, concluido/a, encerrado/a, resolvido/a,
        fait, faite, ferme, fermee, termine, terminee, fini, finie, resolu, resolue, clos, close, cloture, cloturee,
        erledigt, fertig, geschlossen, abgeschlossen, gelost, behoben, umgesetzt""",
    Status.RETIRED: """
        retired, superseded, superceded, replaced, deprecated, obsolete, outdated, archived, cancelled, canceled,
        dropped, abandoned, rejected, declined, withdrawn, revoked, reverted, inactive, disabled, wontfix, wont fix,
        wont do, duplicate, invalid, ❌, 🚫,
        retirado/a, reemplazado/a, sustituido/a, obsoleto/a, archivado/a, cancelado/a, anulado/a, descartado/a,
        abandonado/a, rechazado/a, derogado/a, inactivo/a,
        substituido/a, arquivado/a, descontinuado/a, rejeitado/a, revogado/a, inativo/a,
        retire, retiree, remplace, remplacee, perime, perimee, archive, archivee, annule, annulee, abandonne,
        abandonnee, rejete, rejetee, inactif,
        zuruckgezogen, ersetzt, abgelost, veraltet, archiviert, abgebrochen, storniert, abgesagt, verworfen,
        abgelehnt, inaktiv""",
}


class Statuses:
    """The default words, and a vault's own, which go before them."""

    def __init__(self, own: StatusWords) -> None:
        self._meanings = {word: status for status, words in _WORDS.items() for word in _forms(words)}
        for status in _WORDS:
            self._meanings |= dict.fromkeys(map(_plain, getattr(own, status)), status)

    def meaning(self, written: str) -> Status:
        for text in (written, _REMARK.sub("", written.lower())):
            if status := self._meanings.get(_plain(text)):
                return status
        return Status.UNKNOWN


def _forms(words: str) -> list[str]:
    forms = []
    for word in words.split(","):
        first, _, ending = word.strip().partition("/")
        forms += [first, first[:-1] + ending] if ending else [first]
    return forms


def _plain(text: str) -> str:
    """Only the words: `✅ Done`, `[[Status/Done]]`, `3-done` and `#done` are all `done`. A lone symbol stays."""
    name = text.rpartition("|")[2].rpartition("/")[2]
    words = re.findall(r"[^\W\d_]+", re.sub("['’]", "", fold(name)))
    return " ".join(words) or name.strip().replace("\ufe0f", "")


def successors_of(note: Note) -> list[str]:
    """The targets of its `superseded_by` property, or of a decision record's like line."""
    return _targets(
        note, "superseded_by", "superseded-by", "superseded by", "supersededby", "replaced_by"
    ) or successors_in(note)


def predecessors_of(note: Note) -> list[str]:
    """The targets of its `supersedes` property, or of a decision record's like line."""
    return _targets(note, "supersedes") or predecessors_in(note)


def successors_in_prose(note: Note) -> list[str]:
    """For a note that is known to be retired: the link in a line such as "Replaced on Monday by [[X]]"."""
    found = _IN_PROSE.search(note.text)
    link = _WIKILINK.match(note.text, found.end() - 2) if found else None
    return [link[1].strip()] if link else []


def _targets(note: Note, *names: str) -> list[str]:
    values = [value for value in note.values(*names) if value.lower() not in ("false", "none", "no", "n/a", "-")]
    return [target.strip() for value in values for target in _WIKILINK.findall(value) or [value]]
