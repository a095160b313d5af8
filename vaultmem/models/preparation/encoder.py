"""Faster encoders for BERT and DeBERTa models, with fused attention and token merging. They take one text, unpadded.

Token merging (Bolya and others) is for models that are pooled by their first token. By the middle layers many tokens
are alike, so their mean can replace them, if attention counts it once for each. scripts/benchmarks/README.md
has the figures.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPastAndCrossAttentions as Output

_BERTS = ("bert", "roberta", "xlm-roberta")

UNMERGED_TOKENS = 24  # A text of up to this length is not merged. A longer one keeps half of the tokens beyond it.
_MIN_ATTENTION = 1e-9  # Keeps a group's weighted mean defined when all its attention weights are 0.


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
            attended, attention = layer.attention.self(tokens, counts)
            tokens = layer.attention.output(attended, tokens)
            if self.merges_tokens and depth in self.middle:
                tokens, counts = merge_tokens(tokens, counts, attention)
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


class FusedAttention(nn.Module):
    """Queries, keys and values come from one matrix product, and one operator attends."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        parts = original.query, original.key, original.value
        self.heads, self.size = original.num_attention_heads, original.attention_head_size
        self.width = original.query.out_features
        self.projection = nn.Linear(original.query.in_features, 3 * self.width)
        self.projection.weight = nn.Parameter(torch.cat([part.weight for part in parts]))
        self.projection.bias = nn.Parameter(torch.cat([part.bias for part in parts]))

    def forward(self, tokens: Tensor, counts: Tensor | None) -> tuple[Tensor, Tensor]:
        """The attention's output, and the first token's attention weights, summed over the heads.

        `counts` says how many original tokens each merged one stands for.
        """
        queries, keys, values = self.projection(tokens).split(self.width, -1)
        scores = (keys[0] * queries[0, 0]).reshape(-1, self.heads, self.size).sum(-1).T / self.size**0.5
        attend: Any = _Attend.apply
        if counts is None:
            return attend(queries, keys, values, self.heads), scores.softmax(-1).sum(0)
        bias = counts.log().expand(1, 1, counts.shape[0], -1)
        return attend(queries, keys, values, self.heads, bias), (scores + counts.log()).softmax(-1).sum(0)


class _Attend(torch.autograd.Function):
    """Attention that exports as onnxruntime's MultiHeadAttention."""

    @staticmethod
    def forward(
        context: Any, queries: Tensor, keys: Tensor, values: Tensor, heads: int, bias: Tensor | None = None
    ) -> Tensor:
        queries, keys, values = (torch.unflatten(x, -1, (heads, -1)).transpose(1, 2) for x in (queries, keys, values))
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values, attn_mask=bias)
        return attended.transpose(1, 2).flatten(2)

    @staticmethod
    def symbolic(graph: Any, queries: Any, keys: Any, values: Any, heads: int, bias: Any = None) -> Any:
        inputs = [queries, keys, values]
        if bias is not None:
            absent = graph.op("prim::Constant").setType(torch.OptionalType.ofTensor())
            inputs += (absent, absent, bias)
        return graph.op("com.microsoft::MultiHeadAttention", *inputs, num_heads_i=heads).setType(queries.type())


class FirstTokenAttention(nn.Module):
    """Attention for the first token only.

    No token needs a key or a value: the key matrix is applied to the query, and the value matrix to the weighted sum.
    The keys' bias adds the same to every score, so the softmax drops it.
    """

    def __init__(self, original: Any) -> None:
        super().__init__()
        self.heads, size = original.num_attention_heads, original.attention_head_size
        self.query = original.query
        self.to_keys = nn.Buffer(original.key.weight.detach().unflatten(0, (self.heads, size)) / size**0.5)
        self.to_values = nn.Buffer(original.value.weight.detach().unflatten(0, (self.heads, size)).mT.contiguous())
        self.bias = nn.Buffer(original.value.bias.detach())

    def forward(self, tokens: Tensor, counts: Tensor | None) -> Tensor:
        queries = self.query(tokens[:, :1]).reshape(self.heads, 1, -1)
        projected = (queries @ self.to_keys).reshape(self.heads, -1)
        scores = projected @ tokens[0].T
        weighted_sums: Tensor = (scores if counts is None else scores + counts.log()).softmax(-1) @ tokens[0]
        return (weighted_sums.unsqueeze(1) @ self.to_values).reshape(1, 1, -1) + self.bias


def merge_tokens(tokens: Tensor, counts: Tensor | None, attention: Tensor) -> tuple[Tensor, Tensor]:
    """Fewer tokens, and how many each stands for. `attention` has the first token's attention weights."""
    first, rest, attention = tokens[0, :1], tokens[0, 1:], attention[1:]
    counts = torch.ones_like(attention) if counts is None else counts[1:]
    directions = torch.nn.functional.normalize(rest, dim=-1)
    similarity = directions @ directions.T
    kept = _tokens_to_keep(similarity, attention)
    groups = torch.arange(kept.shape[0])
    group_of = similarity[kept].argmax(0).scatter(0, kept, groups)
    members = (groups[:, None] == group_of).float()
    weights = members * (attention + _MIN_ATTENTION)
    means = (weights / weights.sum(1, keepdim=True)) @ rest
    return torch.cat([first, means])[None], torch.cat([torch.ones(1), members @ counts])


def _tokens_to_keep(similarity: Tensor, attention: Tensor) -> Tensor:
    """Those with a high attention weight that are unlike every token with a higher one."""
    redundancy = (similarity * (attention > attention[:, None]).float()).amax(1)
    total: Any = torch.ones_like(attention, dtype=torch.int64).sum()  # A tensor, so that the export does not fix it.
    return (attention * (1 - redundancy)).topk(total.minimum((total + UNMERGED_TOKENS) // 2)).indices


class DebertaEncoder(nn.Module):
    """The same layers, for a classifier of texts of up to `most_tokens`.

    The original projects hundreds of relative positions in each layer of each call, which costs more than a sentence
    does. They do not depend on the text, so here that is done once.
    """

    def __init__(self, original: Any, most_tokens: int) -> None:
        super().__init__()
        self.layers: Any = original.layer
        self.most_tokens = most_tokens
        buckets = original.get_rel_pos(torch.zeros(1, most_tokens, 1))[0]
        by_distance = torch.cat([buckets[0].flip(0), buckets[1:, 0]])
        table = original.get_rel_embedding()
        positions = table[by_distance + len(table) // 2]
        for layer in self.layers:
            layer.attention.self = DisentangledAttention(
                layer.attention.self, positions[by_distance + len(positions) // 2]
            )

    def forward(self, tokens: Tensor, *_: object, **__: object) -> Output:
        length = tokens.shape[1]
        places = torch.arange(length)
        distances = places[:, None] - places + length - 1
        within_reach = slice(self.most_tokens - length, self.most_tokens + length - 1)
        for layer in self.layers:
            attended = layer.attention.self(tokens, distances, within_reach)
            if layer is self.layers[-1]:
                attended, tokens = attended[:, :1], tokens[:, :1]
            tokens = layer.attention.output(attended, tokens)
            tokens = layer.output(layer.intermediate(tokens), tokens)
        return Output(last_hidden_state=tokens, hidden_states=(tokens,))


class DisentangledAttention(nn.Module):
    """DeBERTa's attention: content to content, content to distance, and distance to content."""

    def __init__(self, original: Any, positions: Tensor) -> None:
        """`positions` has a row for each distance between two tokens, the most negative first."""
        super().__init__()
        self.heads, self.size = original.num_attention_heads, original.attention_head_size
        self.query, self.key, self.value = original.query_proj, original.key_proj, original.value_proj
        self.distance_queries = nn.Buffer(self._by_head(self.query(positions)).mT.detach().contiguous())
        self.distance_keys = nn.Buffer(self._by_head(self.key(positions)).mT.detach().contiguous())

    def forward(self, tokens: Tensor, distances: Tensor, within_reach: slice) -> Tensor:
        queries, keys, values = (self._by_head(project(tokens)) for project in (self.query, self.key, self.value))
        distances = distances.expand(self.heads, -1, -1)
        to_distance = (queries @ self.distance_keys[..., within_reach]).gather(2, distances)
        from_distance = (keys @ self.distance_queries[..., within_reach]).gather(2, distances.transpose(1, 2))
        scores = queries @ keys.transpose(1, 2) + to_distance + from_distance.transpose(1, 2)
        attended: Tensor = (scores / (3 * self.size) ** 0.5).softmax(-1) @ values
        return attended.transpose(0, 1).reshape(1, -1, self.heads * self.size)

    def _by_head(self, rows: Tensor) -> Tensor:
        return rows.reshape(-1, self.heads, self.size).transpose(0, 1)
