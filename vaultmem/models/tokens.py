"""A compiled model's input: from text to token ids, and from those to their embeddings.

Loading a Unigram tokenizer builds a trie of its whole vocabulary: most of a cold search's time and memory, with a
multilingual model. So such a vocabulary is kept as sorted arrays that are mapped from disk. The tokenizers library
still normalises the text and splits it into words; only the choice of pieces within a word is made here.
"""

import json
import math
import os
import weakref
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from vaultmem.models.vectors import Vector, Vectors

TOKENIZER = "tokenizer.json"
WORD_SPLITTER = "words.json"
UNKNOWN_PENALTY = 10.0  # SentencePiece's: how far an unknown character scores below the worst piece.
MAX_CHARS_PER_TOKEN = 32  # A text is cut to this times the model's token limit before it is tokenized.
LONGEST_CACHED_WORD = 32  # In Chinese a whole paragraph is one word, and it never comes again.

Tokenize = Callable[[str], list[int]]

TABLE = "tokens.table"
_CACHED_ROWS = 4096  # Token embeddings that stay in memory.


def load_tokenizer(folder: Path) -> Tokenize:
    """The tokenizer of a compiled model, in whichever form it was saved."""
    if (folder / WORD_SPLITTER).exists():
        return MappedUnigram(folder).tokenize
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    return lambda text: tokenizer.encode(text).ids


def save_mapped(tokenizer: Tokenizer, folder: Path) -> None:
    """Write what MappedUnigram reads. The caller must check that it gives the same ids."""
    spec = json.loads(tokenizer.to_str())
    vocabulary, unknown = spec["model"]["vocab"], spec["model"]["unk_id"]
    pieces = np.array([piece for piece, _ in vocabulary])
    order = np.argsort(pieces)
    np.save(folder / "pieces.npy", pieces[order])
    np.save(folder / "ids.npy", order.astype(np.int32))
    np.save(folder / "scores.npy", np.array([score for _, score in vocabulary])[order])
    # With no piece but the unknown one, the library hands back each word whole.
    spec["model"].update(vocab=[vocabulary[unknown]], unk_id=0)
    splitter = Tokenizer.from_str(json.dumps({**spec, "truncation": None, "post_processor": None}))
    frame = tokenizer.encode("a")
    opening = frame.special_tokens_mask.index(0)
    closing = len(frame) - frame.special_tokens_mask[::-1].index(0)
    description = {
        "splitter": splitter.to_str(),
        "added": [(splitter.token_to_id(token["content"]), token["id"]) for token in spec["added_tokens"]],
        "unknown": (unknown, min(score for _, score in vocabulary) - UNKNOWN_PENALTY),
        "frame": (frame.ids[:opening], frame.ids[closing:]),
        "limit": spec["truncation"]["max_length"],
    }
    (folder / WORD_SPLITTER).write_text(json.dumps(description))


class MappedUnigram:
    """A Unigram tokenizer whose vocabulary is mapped from disk, not loaded."""

    def __init__(self, folder: Path) -> None:
        description = json.loads((folder / WORD_SPLITTER).read_bytes())
        self._splitter = Tokenizer.from_str(description["splitter"])
        self._added: dict[int, int] = {own: real for own, real in description["added"] if own}
        self._unknown, self._unknown_score = description["unknown"]
        self._opening: list[int] = description["frame"][0]
        self._closing: list[int] = description["frame"][1]
        self._room = description["limit"] - len(self._opening) - len(self._closing)
        self._pieces, self._ids, self._scores = (
            np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in ("pieces", "ids", "scores")
        )
        self._longest = self._pieces.itemsize // 4
        self._segment_cached = lru_cache(maxsize=30_000)(self._segment)

    def tokenize(self, text: str) -> list[int]:
        words = self._splitter.encode(text[: self._room * MAX_CHARS_PER_TOKEN])
        ids: list[int] = []
        for own_id, word in zip(words.ids, words.tokens, strict=True):
            segment = self._segment_cached if len(word) <= LONGEST_CACHED_WORD else self._segment
            ids += (self._added[own_id],) if own_id else segment(word)
            if len(ids) >= self._room:
                break
        return self._opening + ids[: self._room] + self._closing

    def _segment(self, word: str) -> tuple[int, ...]:
        """The ids of the pieces with the highest total score (Viterbi). A run of unknown characters is one id."""
        best = [0.0] + [-math.inf] * len(word)
        last_piece = [(0, 0)] * (len(word) + 1)
        for start, end, piece_id, score in self._candidates(word):
            if (total := best[start] + score) > best[end]:
                best[end], last_piece[end] = total, (start, piece_id)
        ids: list[int] = []
        end = len(word)
        while end:
            end, piece_id = last_piece[end]
            if piece_id != self._unknown or ids[-1:] != [piece_id]:
                ids.append(piece_id)
        return tuple(reversed(ids))

    def _candidates(self, word: str) -> list[tuple[int, int, int, float]]:
        """Start, end, id and score of each piece within the word, from left to right."""
        size = len(word)
        spans = [
            (start, end) for start in range(size) for end in range(start + 1, min(start + self._longest, size) + 1)
        ]
        parts = np.array([word[start:end] for start, end in spans], self._pieces.dtype)
        rows = np.minimum(self._pieces.searchsorted(parts), len(self._pieces) - 1)
        known = (self._pieces[rows] == parts).tolist()
        found = zip(spans, known, self._ids[rows].tolist(), self._scores[rows].tolist(), strict=True)
        return [
            (start, end, piece_id, score) if is_known else (start, end, self._unknown, self._unknown_score)
            for (start, end), is_known, piece_id, score in found
            if is_known or end == start + 1
        ]


def save_table(values: NDArray[np.int8], scales: Vector, folder: Path) -> None:
    """A token's vector is its row of values times its scale."""
    rows = np.empty(len(scales), [("values", np.int8, values.shape[1]), ("scale", np.float32)])
    rows["values"], rows["scale"] = values, scales
    with (folder / TABLE).open("wb") as file:
        np.save(file, rows)


class TokenTable:
    """The embedding of each token, in a file beside the model. Safe across threads.

    It is most of a multilingual model's size, and a text needs few of its rows. So they are read as they are needed:
    mapped into memory, each would bring its neighbours along, and soon the whole table.
    """

    def __init__(self, folder: Path) -> None:
        layout = np.load(folder / TABLE, mmap_mode="r")
        file, size, start = os.open(folder / TABLE, os.O_RDONLY), layout.itemsize, layout.offset
        weakref.finalize(self, os.close, file)
        self._row = layout.dtype
        self._read = lru_cache(_CACHED_ROWS)(lambda id: os.pread(file, size, start + id * size))

    def vectors(self, ids: Sequence[int]) -> Vectors:
        rows = np.frombuffer(b"".join(map(self._read, ids)), self._row)
        vectors: Vectors = rows["values"] * rows["scale"][:, None]
        return vectors
