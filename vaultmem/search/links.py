"""Following links from the best hits: to the notes that they link to, and from a superseded note to its successor."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from vaultmem.base.names import project_key
from vaultmem.index.catalog import NOTE_SHIFT
from vaultmem.index.generation import Generation
from vaultmem.index.labels import Selection, label
from vaultmem.index.profile import Profile
from vaultmem.notes import decision_records
from vaultmem.notes.links import Resolver

_VOTERS = 3
"""How many of the best notes vote for those that they link to."""
_SHARE = 0.6
"""How much of its own score a note passes along each of its links. Set by hand on the `linked` set."""
_FEW_LINKS = 3
"""A note with more links than this says less by each."""
_LONGEST_SUCCESSION = 10


def linked_notes(generation: Generation, source: str, targets: Iterable[str]) -> list[int]:
    """The notes that these targets mean, when they are written in `source`."""
    key = source, tuple(targets)
    if not key[1]:
        return []
    if (notes := generation.resolved_links.get(key)) is None:
        notes = generation.resolved_links[key] = _resolved(generation, *key)
    return notes


def _resolved(generation: Generation, source: str, targets: Sequence[str]) -> list[int]:
    ids = generation.catalog.named(targets)
    resolver = Resolver(ids)
    paths = (resolver.resolve(target, source) for target in targets)
    return list(dict.fromkeys(ids[path] for path in paths if path and path != source))


def near_project(generation: Generation, project: str, among: Selection) -> set[str]:
    """The paths of a project's own note, and of the notes that it links to."""
    ids = generation.notes.ids(among.having(label("describes", project_key(project))), _VOTERS)
    own = generation.catalog.profiles(ids)
    linked = [note for profile in own.values() for note in linked_notes(generation, profile.path, profile.links)]
    return {profile.path for profile in (own | generation.catalog.profiles(linked)).values()}


def best_passages(notes: Iterable[int], scores: Mapping[int, float]) -> dict[int, int]:
    """For each note, its passage with the highest score. If none has a score, its first."""
    best = {note: note << NOTE_SHIFT for note in notes}
    for id, score in scores.items():
        note = id >> NOTE_SHIFT
        if note in best and score > scores.get(best[note], 0.0):
            best[note] = id
    return best


def with_link_votes(generation: Generation, scores: dict[int, float], selection: Selection) -> dict[int, float]:
    """The scores, with a vote for each note that one of the best few links to. The first hit stays first."""
    voters: dict[int, float] = {}
    for id in sorted(scores, key=lambda id: -scores[id]):
        if len(voters) == _VOTERS:
            break
        voters.setdefault(id >> NOTE_SHIFT, scores[id])
    votes: dict[int, float] = {}
    for voter, profile in generation.catalog.profiles(voters).items():
        damping = math.sqrt(max(len(profile.links) / _FEW_LINKS, 1))
        for note in linked_notes(generation, profile.path, profile.links):
            votes[note] = max(votes.get(note, 0.0), _SHARE * voters[voter] / damping)
    if not votes:
        return scores
    first = max(scores, key=scores.__getitem__)
    passages = best_passages(votes.keys() - {first >> NOTE_SHIFT}, scores)
    raised = {}
    for id in generation.passages.selected(list(passages.values()), selection):
        score = scores.get(id, 0.0) + votes[id >> NOTE_SHIFT]
        raised[id] = min(score, scores[first] * (1 - 0.001 * scores[first] / score))  # Below the first, in order.
    return scores | raised


def successors(generation: Generation, profiles: Mapping[int, Profile], among: Selection) -> dict[int, int]:
    """For each of these notes that was superseded, the note that holds now. It keeps to what `among` holds."""
    latest = _direct_successors(generation, profiles, among)
    for _ in range(_LONGEST_SUCCESSION if latest else 0):
        further = _direct_successors(generation, generation.catalog.profiles(latest.values()), among)
        if not further:
            break
        latest = {old: further.get(new, new) for old, new in latest.items()}
    return {old: new for old, new in latest.items() if new != old}


def _numbered_successors(generation: Generation, profile: Profile) -> list[int]:
    """For `ADR-0003`, the record beside it whose name begins with that number."""
    numbers = [found[1] for found in map(decision_records.NUMBER.fullmatch, profile.successors) if found]
    folder = profile.path[: profile.path.rfind("/") + 1]
    beside = generation.catalog.ids_in(folder) if numbers else {}
    pattern = rf"(?i){re.escape(folder)}(?:adr[-_]?)?0*(?:{'|'.join(numbers)})\D[^/]*"
    return [id for path, id in beside.items() if re.fullmatch(pattern, path)]


def _direct_successors(generation: Generation, profiles: Mapping[int, Profile], among: Selection) -> dict[int, int]:
    catalog = generation.catalog
    pairs: list[tuple[int, int]] = []
    claimants = catalog.claiming_to_supersede(profile.path for profile in profiles.values())
    for new, profile in catalog.profiles(claimants).items() if claimants else ():
        pairs += ((old, new) for old in linked_notes(generation, profile.path, profile.predecessors) if old in profiles)
    for old, profile in profiles.items():
        named = linked_notes(generation, profile.path, profile.successors) or _numbered_successors(generation, profile)
        pairs += ((old, new) for new in named[:1])
    visible = generation.passages.selected([new << NOTE_SHIFT for _, new in pairs], among)
    return {old: new for old, new in pairs if new << NOTE_SHIFT in visible}
