"""The other forms in which a query's word may stand in a note: with another ending, in a compound, or spelt right."""

from vaultmem.base.names import fold
from vaultmem.index.generation import Generation
from vaultmem.index.keywords import Forms, Keywords
from vaultmem.index.labels import Selection, label
from vaultmem.index.terms import COMPOUNDING, STEMMERS, WORD, phrase_terms, stems, without_marks
from vaultmem.search.query import Query

# How much a match of each form counts, where the word itself counts 1.
_OTHER_ENDING = 0.9
_COMPOUND = 0.6
TYPO = 0.5

_SHORTEST_WORD = 5  # Letters. A shorter word is one typo away from too many others.
_LONGEST_WORD = 30
_MOST_TYPOS = 3  # In a query.
_MOST_FORMS = 3  # Corrections of one typo.
_MOST_CHECKED = 8  # Candidate corrections that are looked up in the text.
_SAMPLE_PASSAGES = 20  # In which each is looked up.
_ALPHABETS = ("abcdefghijklmnopqrstuvwxyz", "абвгдежзийклмнопрстуфхцчшщыьэюя", "αβγδεζηθικλμνξοπρστυφχψω")


def word_forms(generation: Generation, query: Query, among: Selection) -> Forms:
    """Each term of the query, with the forms of it that the passages hold."""
    passages = generation.passages
    forms = {term: {term: 1.0} for term in query.terms}
    languages = [code for code in STEMMERS if passages.count(among.having(label("language", code)))]
    unknown = {}
    for word in query.words:
        term, *further = phrase_terms(word) or [""]
        if further or term not in forms:
            continue
        forms[term] |= _inflections(passages, word, languages, among)
        is_checkable = _SHORTEST_WORD <= len(word) <= _LONGEST_WORD and word.isalpha() and not word.isupper()
        if is_checkable and not passages.holding(forms[term], among):
            unknown[term] = word.lower()
    # More unknown words than that are another language or another subject, not typos.
    if len(unknown) <= _MOST_TYPOS:
        for term, word in unknown.items():
            forms[term] |= dict.fromkeys(_corrections(generation, word, term, languages, among), TYPO)
    return forms


def _inflections(passages: Keywords, word: str, languages: list[str], among: Selection) -> dict[str, float]:
    found: dict[str, float] = {}
    for stem in stems(without_marks(word), languages):
        if stem[:2] in COMPOUNDING and len(stem) - len("de:") >= _SHORTEST_WORD:
            found |= dict.fromkeys(passages.starting_with(stem, among, 10), _COMPOUND)
        if passages.holding([stem], among):
            found[stem] = _OTHER_ENDING
    return found


def _corrections(generation: Generation, word: str, term: str, languages: list[str], among: Selection) -> list[str]:
    """The most frequent terms that are one typo away from a word. If there is none, those that go on from it."""
    passages, spellings = generation.passages, _one_typo_away(word)
    candidates = " ".join(spellings)
    terms = {*phrase_terms(candidates), *stems(candidates, languages)}
    counts = {other: count for other in terms if (count := passages.holding([other], among))}
    likeliest = sorted(counts, key=lambda other: (-counts[other], other))[:_MOST_CHECKED]
    written = [other for other in likeliest if _is_written_as(generation, other, spellings, among)][:_MOST_FORMS]
    may_be_cut_short = term == fold(word) and len(term) > _SHORTEST_WORD
    return written or (passages.starting_with(term, among, _MOST_FORMS) if may_be_cut_short else [])


def _is_written_as(generation: Generation, term: str, spellings: set[str], among: Selection) -> bool:
    """Whether a note really has one of these spellings. By its stem alone, "needle" would be a typo for "needs"."""
    ids = generation.passages.best({term: {term: 1.0}}, {term: 1.0}, among, _SAMPLE_PASSAGES)
    text = " ".join(passage.in_context for passage in generation.catalog.passages(ids).values())
    return not set(WORD.findall(fold(" ".join(spellings)))).isdisjoint(WORD.findall(fold(text)))


def _one_typo_away(word: str) -> set[str]:
    """A letter left out, added, mistyped, or swapped with the next. People seldom get the first one wrong."""
    letters = next((alphabet for alphabet in _ALPHABETS if not set(word).isdisjoint(alphabet)), "")
    found = set()
    for at in range(1, len(word) + 1):
        head, tail = word[:at], word[at:]
        found |= {head + letter + tail for letter in letters}
        found |= {head + letter + tail[1:] for letter in letters}
        found |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
    return found
