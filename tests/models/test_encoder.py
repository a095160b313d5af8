"""torch is imported late, or collecting any test would load it."""

import pytest

pytestmark = pytest.mark.slow


def random_bert(layers):
    import torch
    from transformers import BertConfig, BertModel

    torch.manual_seed(0)
    sizes = {"vocab_size": 20, "hidden_size": 12, "num_attention_heads": 3, "intermediate_size": 16}
    network = BertModel(BertConfig(num_hidden_layers=layers, **sizes)).eval().requires_grad_(False)
    for weights in network.parameters():
        weights.normal_()  # Biases start as zeros, which would hide a mistake.
    return network


def before_and_after(network, ids, *, first_token_only=True, merges_tokens=False):
    from vaultmem.models.preparation.encoder import streamline

    before = network(ids).last_hidden_state
    streamline(network, reads_first_token_only=first_token_only).merges_tokens = merges_tokens
    return before[:, :1] if first_token_only else before, network(ids).last_hidden_state


@pytest.mark.parametrize("first_token_only", [True, False])
def test_a_streamlined_network_gives_what_the_original_does(first_token_only):
    import torch

    before, after = before_and_after(random_bert(2), torch.randint(20, (1, 7)), first_token_only=first_token_only)
    torch.testing.assert_close(after, before, atol=1e-4, rtol=1e-4)


def test_merging_leaves_a_short_text_whole():
    import torch

    before, after = before_and_after(random_bert(4), torch.randint(20, (1, 25)), merges_tokens=True)
    torch.testing.assert_close(after, before, atol=1e-4, rtol=1e-4)


def test_a_merged_token_weighs_as_much_as_its_equals_did():
    import torch

    network = random_bert(4)
    network.embeddings.position_embeddings.weight.zero_()  # So that equal ids give equal tokens.
    ids = torch.tensor([[0, *[1] * 70, *[2] * 20, 3, 4, 5]])
    before, after = before_and_after(network, ids, merges_tokens=True)
    torch.testing.assert_close(after, before, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("given", "kept"), [(2, 2), (25, 25), (27, 26), (125, 75)])
def test_merging_keeps_the_first_token_and_counts_all_others(given, kept):
    import torch

    from vaultmem.models.preparation.encoder import merge_tokens

    torch.manual_seed(0)
    tokens = torch.randn(1, given, 8)
    merged, counts = merge_tokens(tokens, None, torch.rand(given))
    assert merged.shape == (1, kept, 8)
    assert torch.equal(merged[0, 0], tokens[0, 0])
    assert (counts[0], counts.min(), counts.sum()) == (1, 1, given)


@pytest.mark.parametrize(("spread", "merges"), [(0.02, True), (1.0, False)])
def test_tokens_are_merged_only_in_a_model_that_bears_it(tmp_path, spread, merges):
    import numpy as np

    from tests.models.tiny_models import first_token_model
    from vaultmem.models.preparation.compiler import CHECKS, _merge_tokens_if_harmless
    from vaultmem.models.preparation.encoder import streamline

    model = first_token_model(tmp_path, spread)
    originals = np.stack([model.encode(text) for text in CHECKS])
    encoder = streamline(model[0].auto_model, reads_first_token_only=True)
    _merge_tokens_if_harmless(encoder, model, "", originals)
    assert encoder.merges_tokens == merges


def test_the_deberta_encoder_gives_the_originals_first_token():
    import torch
    from transformers import DebertaV2Config, DebertaV2Model

    from vaultmem.models.preparation.encoder import DebertaEncoder

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    relative = {
        "relative_attention": True,
        "position_buckets": 8,
        "pos_att_type": ["p2c", "c2p"],
        "share_att_key": True,
    }
    network = DebertaV2Model(DebertaV2Config(vocab_size=50, initializer_range=0.5, **sizes, **relative)).eval()
    ids = torch.arange(1, 20)[None]  # Longer than the buckets, so that far distances share them.
    expected = network(ids).last_hidden_state[:, :1]
    network.encoder = DebertaEncoder(network.encoder, 32)
    assert torch.allclose(network(ids).last_hidden_state, expected, atol=1e-4)
