"""Stand-ins for the attention of a BERT, which give the same result with less work. They take one text, unpadded."""

from typing import Any

import torch
from torch import Tensor, nn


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
        """What each token attends to, and how much the first attends to each. A token weighs as `counts` of them."""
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
    """What the first token alone attends to.

    No token needs a key or a value: the key matrix is applied to the one query, and the value matrix to the one mix.
    The keys' bias adds the same to every score, so the softmax drops it.
    """

    def __init__(self, original: Any) -> None:
        super().__init__()
        self.heads, size = original.num_attention_heads, original.attention_head_size
        self.query = original.query
        self.to_keys = nn.Buffer(original.key.weight.detach().unflatten(0, (self.heads, size)) / size**0.5)
        self.to_values = nn.Buffer(original.value.weight.detach().unflatten(0, (self.heads, size)).mT.contiguous())
        self.offsets = nn.Buffer(original.value.bias.detach())

    def forward(self, tokens: Tensor, counts: Tensor | None) -> Tensor:
        queries = self.query(tokens[:, :1]).reshape(self.heads, 1, -1)
        sought = (queries @ self.to_keys).reshape(self.heads, -1)
        scores = sought @ tokens[0].T
        mixes: Tensor = (scores if counts is None else scores + counts.log()).softmax(-1) @ tokens[0]
        return (mixes.unsqueeze(1) @ self.to_values).reshape(1, 1, -1) + self.offsets
