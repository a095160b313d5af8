"""How close in meaning short texts are that the index does not hold: a passage's sentences, or lessons' rules.

Cosines are scaled by what the model gives to unrelated texts, so that one threshold serves every model.
"""

from __future__ import annotations

import hashlib
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.files import replace_file
from vaultmem.base.progress import Progress
from vaultmem.base.results import Neighbours
from vaultmem.index.embeddings import Embeddings
from vaultmem.models.embedder import Embedder

if TYPE_CHECKING:
    from vaultmem.models.vectors import Vector

_UNRELATED = (
    "How long should rice be boiled?",
    "The comet returns every seventy-six years, and was last seen from the southern hemisphere.",
    "¿Quién compuso esa sinfonía?",
    "Tighten the rear brake cable until the pads almost touch the rim.",
    "Los tipos de interés subieron por tercera vez este año.",
    "Which birds migrate across the desert in autumn?",
)
# Requests that need no memory: about the code at hand, the last answer, or general knowledge.
# They are written for this list. None may come from a benchmark set, or be tuned on one.
_GENERIC_PROMPTS = (
    "Give this method a clearer name.",
    "Extract a helper from this block.",
    "Describe how this snippet works.",
    "Write a short program that counts the words in a file.",
    "Put comments on the code above.",
    "Make this compile.",
    "Add a test for this method.",
    "Simplify this condition.",
    "Translate this snippet into another programming language.",
    "Tidy the indentation here.",
    "Which data structure suits this best?",
    "What does this operator mean?",
    "How can I read a file line by line?",
    "Why is this index out of range?",
    "Go back to the previous version.",
    "Repeat your last answer more briefly.",
    "You misunderstood me, so start over.",
    "Who invented the telescope?",
    "Which country has the longest coast?",
    "How far away is the moon?",
    "When was the printing press first used?",
    "Why do leaves turn yellow?",
    "Where does this word come from?",
    "Simplifica esta función.",
    "¿Quién inventó el telescopio?",
)
_NEAREST_GENERIC_PROMPTS = 3
_MOST_CACHED_VECTORS = 10_000  # For each model: 15 MB with the default one.
_BATCH_TEXTS = 64  # Embedded between two reports of progress.
_ROWS_AT_ONCE = 256  # Of the matrix of cosines, to bound its memory.
_MOST_NEIGHBOURS = 3
_UNSAVED_SHARE = 0.01  # Of the saved vectors. Fewer changes are not worth writing them all again.

_caches: WeakKeyDictionary[Embedder, dict[str, Vector]] = WeakKeyDictionary()
"""Each model's vectors, by the hash of their text. The same few sentences answer most questions."""

_Id = tuple[str, int]
"""A text's hash, and which of the texts with that hash it is."""


class _Comparison(NamedTuple):
    ids: set[_Id]
    nearest: dict[_Id, dict[_Id, float]]
    """For each text that was asked about, its neighbours with their cosines."""


_comparisons: WeakKeyDictionary[Embedder, dict[object, _Comparison]] = WeakKeyDictionary()
"""The last one of each vault's notes, and of its lessons."""


def baseline(embedder: Embedder) -> float:
    """The mean cosine of unrelated texts, which differs much between models. Raises ModelUnavailable."""
    import numpy

    vectors, count = numpy.array(_vectors(embedder, _UNRELATED)), len(_UNRELATED)
    return min((float((vectors @ vectors.T).sum()) - count) / (count * count - count), 0.95)


def genericness(embedder: Embedder, query: Vector) -> float:
    """A query's mean cosine with the nearest of the generic prompts. Raises ModelUnavailable."""
    cosines = sorted(_cosines(embedder, query, _GENERIC_PROMPTS))
    return sum(cosines[-_NEAREST_GENERIC_PROMPTS:]) / _NEAREST_GENERIC_PROMPTS


def closeness(embedder: Embedder, query: str, texts: Sequence[str]) -> list[float]:
    """From about 0 for an unrelated text to 1 for the same one. Raises ModelUnavailable."""
    cosines, unrelated = _cosines(embedder, embedder.embed_query(query), texts), baseline(embedder)
    return [(cosine - unrelated) / (1 - unrelated) for cosine in cosines]


def _cosines(embedder: Embedder, query: Vector, texts: Sequence[str]) -> list[float]:
    return [float((vector * query).sum()) for vector in _vectors(embedder, texts)]  # Not `@`, whose threads would spin.


def _vectors(embedder: Embedder, texts: Sequence[str]) -> list[Vector]:
    """One for each text. Only those that the cache lacks are embedded."""
    cache = _caches.setdefault(embedder, {})
    if len(cache) > _MOST_CACHED_VECTORS:
        cache = _caches[embedder] = {}  # Not cleared: another thread may be reading it.
    keys = [_key(text) for text in texts]
    if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in cache}:
        cache.update(zip(missing, embedder.embed_passages(list(missing.values())), strict=True))
    return [cache[key] for key in keys]


def _key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


class CloseTexts:
    """Compares with the vault's model, which it never downloads. Its vectors are saved beside the index's."""

    def __init__(self, embeddings: Embeddings, most_new: int, progress: Progress) -> None:
        self._embeddings, self._most_new, self._progress = embeddings, most_new, progress

    def find(self, name: str, texts: Sequence[str], asked: Sequence[int], least: float) -> Neighbours:
        """The few nearest to each asked text. `name` says what the texts are, and `least` runs from 0 to 1."""
        ids = list(_ids_of(texts))
        try:
            embedder = self._embeddings.embedder(may_download=False)
            vectors = self._saved_vectors(embedder, name, {ids[at][0]: texts[at] for at in (*asked, *range(len(ids)))})
            unrelated = baseline(embedder)
        except ModelUnavailable as error:
            return Neighbours([], [f"the {name} were compared by their words only: {error}"])
        subject = self._embeddings.folder, name, least
        known, places = {id: vectors[id[0]] for id in ids if id[0] in vectors}, {id: at for at, id in enumerate(ids)}
        comparisons = _comparisons.setdefault(embedder, {})
        last = comparisons.get(subject, _Comparison(set(), {}))
        wanted = [ids[at] for at in asked if ids[at] in known]
        now = comparisons[subject] = _nearest(known, wanted, unrelated + least * (1 - unrelated), last)
        scored = [(cosine, (places[id], places[other])) for id in wanted for other, cosine in now.nearest[id].items()]
        left = len(texts) - len(known)
        warnings = [f"{left:,} {name} were not compared by meaning yet. Each `vaultmem lint` takes in more."]
        return Neighbours([pair for _, pair in sorted(scored, reverse=True)], warnings if left else [])

    def _saved_vectors(self, embedder: Embedder, name: str, wanted: dict[str, str]) -> dict[str, Vector]:
        """Those that earlier runs saved, and as many new ones as may be made, for the first texts first."""
        import numpy

        file, kept = self._embeddings.folder / f"{name}.npz", {}
        with suppress(Exception), numpy.load(file) as stored:  # A damaged file raises all sorts, and is made anew.
            if stored["model"] == embedder.fingerprint:
                kept = dict(zip(stored["keys"].tolist(), stored["vectors"], strict=True))
        vectors = {key: vector for key, vector in kept.items() if key in wanted}
        missing = [key for key in wanted if key not in vectors][: self._most_new]
        for start in range(0, len(missing), _BATCH_TEXTS):
            keys = missing[start : start + _BATCH_TEXTS]
            vectors.update(zip(keys, _vectors(embedder, [wanted[key] for key in keys]), strict=True))
            self._progress(f"Comparing {name}", start + len(keys), len(missing))
        if len({len(vector) for vector in vectors.values()}) > 1:
            file.unlink(missing_ok=True)
            _caches.pop(embedder, None)
            raise ModelUnavailable("the model's vectors have changed their width.", "Try again.")
        if len(vectors.keys() ^ kept.keys()) > len(vectors) * _UNSAVED_SHARE:
            data = io.BytesIO()
            numpy.savez(data, model=embedder.fingerprint, keys=list(vectors), vectors=list(vectors.values()))
            with suppress(OSError):  # It only saves time.
                replace_file(file, data.getvalue())
        return vectors


def _nearest(known: dict[_Id, Vector], asked: list[_Id], least: float, last: _Comparison) -> _Comparison:
    """Only a text that has lost a neighbour since the last comparison, or may have gained one, is compared again."""
    import numpy

    ids, matrix = list(known), numpy.array(list(known.values()))
    new, gone = known.keys() - last.ids, last.ids - known.keys()
    found = {id: last.nearest[id] for id in asked if id in last.nearest and gone.isdisjoint(last.nearest[id])}
    for id in new:
        for row in numpy.flatnonzero(numpy.einsum("ij,j", matrix, known[id]) >= least) if found else ():
            found.pop(ids[row], None)
    rest = [id for id in asked if id not in found]
    for start in range(0, len(rest), _ROWS_AT_ONCE):
        some = rest[start : start + _ROWS_AT_ONCE]
        for id, cosines in zip(some, numpy.array([known[id] for id in some]) @ matrix.T, strict=True):
            close = [column for column in numpy.flatnonzero(cosines >= least) if ids[column] != id]
            best = sorted(close, key=lambda column: -cosines[column])[:_MOST_NEIGHBOURS]
            found[id] = {ids[column]: float(cosines[column]) for column in best}
    return _Comparison(set(ids), found)


def _ids_of(texts: Sequence[str]) -> Iterator[_Id]:
    seen = Counter[str]()
    for key in map(_key, texts):
        seen[key] += 1
        yield key, seen[key]
