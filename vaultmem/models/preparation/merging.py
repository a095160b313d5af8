"""Fewer tokens for the later layers of a model whose result is its first token alone.

By the middle layers many tokens say much the same. Their mean can stand in for them, if attention counts it as often
(the idea of Token Merging, by Bolya and others). docs/performance.md has the figures.
"""

from typing import Any

import torch
from torch import Tensor

UNMERGED = 24
"""A text of up to so many tokens stays whole. A longer one keeps half of the rest."""
_LEAST_INTEREST = 1e-9  # Or a group that is of none would have no mean.


def merge_tokens(tokens: Tensor, counts: Tensor | None, interest: Tensor) -> tuple[Tensor, Tensor]:
    """Fewer tokens, and how many each stands for. `interest` is how much the first token attends to each."""
    first, rest, interest = tokens[0, :1], tokens[0, 1:], interest[1:]
    counts = torch.ones_like(interest) if counts is None else counts[1:]
    directions = torch.nn.functional.normalize(rest, dim=-1)
    likeness = directions @ directions.T
    kept = _most_missed(likeness, interest)
    groups = torch.arange(kept.shape[0])
    group_of = likeness[kept].argmax(0).scatter(0, kept, groups)
    members = (groups[:, None] == group_of).float()
    weights = members * (interest + _LEAST_INTEREST)
    means = (weights / weights.sum(1, keepdim=True)) @ rest
    return torch.cat([first, means])[None], torch.cat([torch.ones(1), members @ counts])


def _most_missed(likeness: Tensor, interest: Tensor) -> Tensor:
    """The tokens to keep. One is missed if it is of interest, and unlike all that are of more."""
    closest_above = (likeness * (interest > interest[:, None]).float()).amax(1)
    total: Any = torch.ones_like(interest, dtype=torch.int64).sum()  # A tensor, so that the export does not fix it.
    return (interest * (1 - closest_above)).topk(total.minimum((total + UNMERGED) // 2)).indices
