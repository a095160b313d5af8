"""A program for memsearch's Python: `peer_model.py MODEL FOLDER` prints the faster form of the model to give it.

The default model's weights are bfloat16, which torch emulates on many processors at a fraction of float32's speed.
Beating that would prove nothing, so there memsearch gets a float32 copy, saved in FOLDER.
"""

import sys
import timeit

from sentence_transformers import SentenceTransformer

SAMPLE = ["The database is copied every night. " * 20] * 4


def seconds(model: SentenceTransformer) -> float:
    return min(timeit.repeat(lambda: model.encode(SAMPLE), number=1, repeat=2))


if __name__ == "__main__":
    name, folder = sys.argv[1:]
    model = SentenceTransformer(name)
    as_published, as_float32 = seconds(model), seconds(model.float())
    if as_float32 < as_published:
        model.save(folder)
        name = folder
    print(name)
