"""Is a passage relevant at all? A fused rank cannot say that nothing fits, but three signs together can.

They are the share of the query's IDF that it holds, its cosine, and that cosine's lead over ranks 6 to 20.
"""

import math
import re
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from vaultmem.base.names import fold
from vaultmem.models.embedder import Embedder
from vaultmem.search.ranking import Ranked, Ranking, coverage

_BACKGROUND = slice(5, 20)
_USUAL_BACKGROUND = 0.17
"""Stands in for the ranks that a small collection lacks."""
_USUAL_SIZE = 100
"""Among fewer passages, IDF makes every word that occurs at all look common. So it is taken as if among this many."""
_LEAST_COVERAGE = 0.25
"""A question in other words, or in another language, has none. Its meaning must then be very close."""
_UNRELATED = (
    "How long should rice be boiled?",
    "The comet returns every seventy-six years, and was last seen from the southern hemisphere.",
    "¿Quién compuso esa sinfonía?",
    "Tighten the rear brake cable until the pads almost touch the rim.",
    "Los tipos de interés subieron por tercera vez este año.",
    "Which birds migrate across the desert in autumn?",
)
_SMALL_TALK = frozenset(
    fold("""a afternoon again ahead all alright and any are awesome bye can carry cheers continue cool day
        do does done evening everyone excellent fine for go going good goodbye got great hello here
        hey hi hmm how i is it just keep let lgtm looks lot m makes many me more morning much next nice
        night no nope not now ok okay on one perfect please proceed really right s see sense so sorry
        sounds sure team thank thanks that the then there this thx to try us very wait well what works y
        yeah yep yes you your adelante adios bien buen buenas bueno buenos como continua de dia dias
        estas favor genial gracias hasta hazlo hola luego muchas muy noches perfecto por que si sigue
        tal tardes vale bonjour bonsoir merci oui salut bitte danke guten hallo ja morgen tag weiter
        ciao grazie bom obrigado ola
        привет спасибо здравствуйте 你好 您好 谢谢 好的 继续
        こんにちは ありがとう 안녕하세요""").split()
)

_baselines: WeakKeyDictionary[Embedder, float] = WeakKeyDictionary()


def is_small_talk(text: str) -> bool:
    """A greeting, thanks or "go on" asks about nothing, however often those words were stored."""
    return _SMALL_TALK.issuperset(re.findall(r"[^\W_]+", fold(text)))


def baseline(embedder: Embedder) -> float:
    """The cosine of unrelated texts, which differs much between models. With it, one threshold serves them all."""
    if embedder not in _baselines:
        vectors = embedder.embed_passages(_UNRELATED)
        count = len(vectors)
        _baselines[embedder] = min((float((vectors @ vectors.T).sum()) - count) / (count * count - count), 0.95)
    return _baselines[embedder]


def with_relevance(ranking: Ranking, unrelated: float, mode: str) -> Iterator[tuple[Ranked, float]]:
    """Each passage with a relevance of about 0 to 1. `unrelated` is the model's `baseline`."""

    def scaled(cosine: float) -> float:
        return (cosine - unrelated) / (1 - unrelated)

    behind = [scaled(cosine) for cosine in ranking.cosines[_BACKGROUND]]
    ranks = _BACKGROUND.stop - _BACKGROUND.start
    background = (sum(behind) + _USUAL_BACKGROUND * (ranks - len(behind))) / ranks
    padding = math.log(max((_USUAL_SIZE + 1) / (ranking.size + 1), 1))
    rarity = {term: idf + padding for term, idf in ranking.rarity.items()}
    for ranked in ranking.best:
        words = coverage(ranked.passage, rarity)
        if ranked.cosine is None and (mode != "hybrid" or not ranking.cosines):
            yield ranked, 0.35 + 0.3 * words  # By words alone, only a nearly full match is sure.
        else:
            meaning = scaled(ranking.cosines[-1] if ranked.cosine is None else ranked.cosine)
            yield ranked, (max(words, _LEAST_COVERAGE) + meaning + (meaning - background)) / 2
