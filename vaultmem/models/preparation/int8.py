"""The quantiser: stand-ins for torch's layers that export as int8 operators of onnxruntime.

onnxruntime's stock quantiser works on a graph that is already exported, and its dynamic mode rounds each layer as it
finds it. Working on the torch model lets us shrink large input channels first, which keeps the vectors closer to the
original's. docs/performance.md has the figures.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

# Without VNNI, x86 adds pairs of byte products in 16 bits. Full 8-bit weights overflow that and ruin the vectors.
WEIGHT_LIMIT = 64


def quantize(model: nn.Module, run_samples: Callable[[], object]) -> None:
    """Swap the model's linear layers in place. `run_samples` shows what the layers get as input."""
    peaks: dict[nn.Module, Tensor] = {}

    def record(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        peak = inputs[0].abs().flatten(0, -2).amax(0)
        peaks[layer] = torch.maximum(peak, peaks.get(layer, peak))

    for layer in model.modules():
        if isinstance(layer, nn.Linear):
            layer.register_forward_pre_hook(record)
    run_samples()
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear and layer in peaks:
                setattr(parent, name, _Int8Linear(layer, peaks[layer]))


def round_rows(matrix: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """Whole numbers within ±limit, and for each row the step that scales them back."""
    steps = matrix.abs().amax(1).clamp(min=1e-12) / limit
    return (matrix / steps[:, None]).round_().to(torch.int8), steps


class _Int8Linear(nn.Module):
    """A linear layer with int8 weights.

    A few input channels are far larger than the rest, which would leave the rest few of the 256 levels.

    So each channel is shrunk by the root of its peak, and its weights grow to match (the idea of SmoothQuant).
    """

    def __init__(self, layer: nn.Linear, peaks: Tensor) -> None:
        super().__init__()
        self.weight = layer.weight  # Not exported, but some models look at its type.
        spread = peaks.clamp(min=float(peaks.median()) + 1e-6).sqrt()
        rows, steps = round_rows(layer.weight.detach() * spread, WEIGHT_LIMIT)
        self.shrink = nn.Buffer(1 / spread)
        self.columns = nn.Buffer(rows.T.contiguous())
        self.steps = nn.Buffer(steps)
        self.offsets = nn.Buffer(torch.zeros_like(steps) if layer.bias is None else layer.bias.detach())

    def forward(self, values: Tensor) -> Tensor:
        multiply: Callable[..., Tensor] = _Int8MatMul.apply
        return multiply(values * self.shrink, self.columns, self.steps, self.offsets)


class _Int8MatMul(torch.autograd.Function):
    """A matrix product that exports as onnxruntime's DynamicQuantizeMatMul."""

    @staticmethod
    def forward(context: Any, values: Tensor, columns: Tensor, steps: Tensor, offsets: Tensor) -> Tensor:
        return values @ columns.float() * steps + offsets

    @staticmethod
    def symbolic(graph: Any, values: Any, columns: Any, steps: Any, offsets: Any) -> Any:
        zero_point = graph.op("Constant", value_t=torch.tensor(0, dtype=torch.int8))
        product = graph.op("com.microsoft::DynamicQuantizeMatMul", values, columns, steps, zero_point, offsets)
        # The exporter cannot infer the shape of an operator that it does not know.
        sizes = values.type().varyingSizes()
        return product.setType(values.type().with_sizes([*sizes[:-1], columns.type().sizes()[1]])) if sizes else product
