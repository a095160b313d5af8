"""A stand-in for the layers of a BERT that does less work. It takes one text, unpadded."""

from typing import Any

from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPastAndCrossAttentions as Output

from vaultmem.models.preparation.attention import FirstTokenAttention, FusedAttention
from vaultmem.models.preparation.merging import merge_tokens

_BERTS = ("bert", "roberta", "xlm-roberta")


class Encoder(nn.Module):
    """The same layers with cheaper attention. The result is the original's unless it `merges_tokens`."""

    def __init__(self, layers: Any, *, reads_first_token_only: bool) -> None:
        super().__init__()
        self.merges_tokens = False
        self.middle = (len(layers) // 2 - 1, len(layers) // 2)
        self.layers: Any = layers[:-1] if reads_first_token_only else layers
        self.last: Any = layers[-1] if reads_first_token_only else None
        for layer in self.layers:
            layer.attention.self = FusedAttention(layer.attention.self)
        if self.last:
            self.last.attention.self = FirstTokenAttention(self.last.attention.self)

    def forward(self, tokens: Tensor, *_: object, **__: object) -> Output:
        counts = None
        for depth, layer in enumerate(self.layers):
            attended, interest = layer.attention.self(tokens, counts)
            tokens = layer.attention.output(attended, tokens)
            if self.merges_tokens and depth in self.middle:
                tokens, counts = merge_tokens(tokens, counts, interest)
            tokens = layer.feed_forward_chunk(tokens)
        if self.last:
            attended = self.last.attention.self(tokens, counts)
            tokens = self.last.feed_forward_chunk(self.last.attention.output(attended, tokens[:, :1]))
        return Output(last_hidden_state=tokens)


def streamline(network: Any, *, reads_first_token_only: bool) -> Encoder | None:
    """Swap a BERT's encoder in place. Any other kind of network is left as it is."""
    if network.config.model_type not in _BERTS:
        return None
    encoder = network.encoder = Encoder(network.encoder.layer, reads_first_token_only=reads_first_token_only)
    return encoder
