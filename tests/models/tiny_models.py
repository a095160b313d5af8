"""Models with random weights, small enough to compile in a moment."""

import string

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer
from transformers import BertConfig, BertModel, BertTokenizer

from vaultmem.models.preparation.child import save_original


def save_bert(folder, **options):
    torch.manual_seed(0)
    signs = string.ascii_letters + string.digits + string.punctuation
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *signs, *(f"##{sign}" for sign in signs)]
    config = BertConfig(vocab_size=2000, hidden_size=32, num_attention_heads=2, intermediate_size=64, **options)
    BertModel(config).save_pretrained(folder)
    BertTokenizer({piece: n for n, piece in enumerate(pieces)}, do_lower_case=False).save_pretrained(folder)
    return str(folder)


def first_token_model(folder, spread):
    """The wider the spread of its weights, the more its result hangs on single tokens."""
    bert = save_bert(folder, num_hidden_layers=4, initializer_range=spread)
    return SentenceTransformer(modules=[Transformer(bert, max_seq_length=256), Pooling(32, "cls")], device="cpu")


def tiny_model(folder, *, include_prompt=True):
    """Every part that a compiler could forget: lower-casing, a length limit, mean pooling, a dense layer, prompts."""
    bert = save_bert(folder.with_name(f"{folder.name}-bert"), num_hidden_layers=1)
    modules = [
        Transformer(bert, max_seq_length=48, do_lower_case=True),
        Pooling(32, "mean", include_prompt=include_prompt),
        Dense(32, 24),
        Normalize(),
    ]
    model = SentenceTransformer(modules=modules, prompts={"query": "ask: ", "document": "tell: "}, device="cpu")
    save_original(model, folder)
    return model
