"""Models with random weights, small enough to compile in a moment."""

import string

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer
from transformers import BertConfig, BertModel, BertTokenizer

from vaultmem.models.preparation.child import save_original


def tiny_model(folder, *, include_prompt=True):
    """Every part that a compiler could forget: lower-casing, a length limit, mean pooling, a dense layer, prompts."""
    torch.manual_seed(0)
    signs = string.ascii_letters + string.digits + string.punctuation
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *signs, *(f"##{sign}" for sign in signs)]
    config = BertConfig(
        vocab_size=2000, hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=64
    )
    bert = folder.with_name(f"{folder.name}-bert")
    BertModel(config).save_pretrained(bert)
    BertTokenizer({piece: n for n, piece in enumerate(pieces)}, do_lower_case=False).save_pretrained(bert)
    modules = [
        Transformer(str(bert), max_seq_length=48, do_lower_case=True),
        Pooling(32, "mean", include_prompt=include_prompt),
        Dense(32, 24),
        Normalize(),
    ]
    model = SentenceTransformer(modules=modules, prompts={"query": "ask: ", "document": "tell: "}, device="cpu")
    save_original(model, folder)
    return model
