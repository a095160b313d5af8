import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from email.utils import formatdate
from types import SimpleNamespace

import numpy as np
import pytest

from tests.models.endpoint_server import EndpointServer, Reply, vector_of
from vaultmem.base import retries
from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.retries import ignoring_outages
from vaultmem.base.settings.schema import EmbeddingSettings, ModelSettings
from vaultmem.models.embedder import open_embedder

KEY = "sk-not-a-real-key"


@pytest.fixture
def server():
    with EndpointServer() as running:
        yield running


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    clock = SimpleNamespace(sleep=taken.append, time=time.time, monotonic=lambda: time.monotonic() + sum(taken))
    monkeypatch.setattr(retries, "time", clock)
    return taken


@pytest.fixture
def connect(server, tmp_path):
    def opened(url=server.url, key=KEY, batch=64, name="remote", **model):
        settings = ModelSettings("openai", name, **model), EmbeddingSettings(url, key, batch)
        return stack.enter_context(closing(open_embedder(*settings, tmp_path / "models", may_prepare=True)))

    with ExitStack() as stack:
        yield opened


def unit(vector):
    return vector / np.linalg.norm(vector)


def answer(*vectors):
    return {"data": [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]}


def test_batches_come_back_in_order(server, connect):
    texts = [f"text {number}" for number in range(7)]
    vectors = connect(batch=3).embed_passages(texts)
    assert vectors.dtype == np.float32
    assert np.allclose(vectors, [unit(vector_of(text, 64)) for text in texts], atol=1e-6)
    assert [len(request.body["input"]) for request in server.requests] == [3, 3, 1]


def test_a_request_holds_only_the_model_and_the_texts(server, connect):
    connect().embed_passages(["text 6"])
    assert server.requests[-1].body == {"model": "remote", "input": ["text 6"]}


def test_the_key_is_sent_as_a_bearer_token(server, connect):
    connect().embed_query("a")
    assert server.requests[-1].authorization == f"Bearer {KEY}"


def test_width_is_cut_though_the_server_ignores_it(server, connect):
    server.width = 4096
    vector = connect(dimensions=1536).embed_query("hello")
    assert server.requests[0].body["dimensions"] == 1536
    assert np.allclose(vector, unit(vector_of("hello", 4096)[:1536]), atol=1e-6)


def test_prompts_are_put_before_the_texts(server, connect):
    embedder = connect(query_prompt="q: ", document_prompt="d: ")
    embedder.embed_query("a")
    embedder.embed_passages(["b"])
    assert server.texts == ["q: a", "d: b"]


def test_no_empty_or_unencodable_text_is_sent(server, connect):
    embedder = connect(document_prompt="d: ")
    embedder.embed_passages(["", "b\0\ud800c"])
    embedder.embed_passages([])
    assert server.texts == ["d: .", "d: b  c"]


def test_without_a_key_no_authorization_is_sent(server, connect):
    connect(key="").embed_query("a")
    assert server.requests[0].authorization is None


@pytest.mark.parametrize(("ending", "query"), [("/", ""), ("/embeddings", ""), ("?version=2", "?version=2")])
def test_each_form_of_the_address_leads_to_the_route(server, connect, ending, query):
    connect(server.url + ending).embed_query("a")
    assert server.requests[0].path == "/v1/embeddings" + query


@pytest.mark.parametrize("url", ["", "no address", "http://", "http://[broken"])
def test_without_an_address_nothing_is_downloaded(connect, tmp_path, url):
    with pytest.raises(ModelUnavailable, match=r"vaultmem config set embedding\.url URL"):
        connect(url).embed_query("a")
    assert not (tmp_path / "models").exists()


def test_fingerprint_follows_the_model_and_not_the_machine(server, connect):
    changes = [{}, {"name": "b"}, {"revision": "2"}, {"dimensions": 8}, {"query_prompt": "x"}, {"document_prompt": "x"}]
    assert len({connect(**change).fingerprint for change in changes}) == len(changes)
    assert connect(server.url + "/other", key="other", batch=1).fingerprint == connect().fingerprint
    assert server.requests == []


def test_waits_as_long_as_the_server_asks(server, connect, pauses):
    server.script += [
        Reply(429, headers={"Retry-After": "7"}),
        Reply(503, headers={"retry-after-ms": "1500", "Retry-After": "2"}),
        Reply(429, headers={"Retry-After": formatdate(time.time() + 100, usegmt=True)}),
        Reply(408, headers={"Retry-After": "nan"}),
        Reply(0),
    ]
    assert connect().embed_passages(["a"]).shape == (1, 64)
    assert pauses[:2] == [7, 1.5]
    assert 30 < pauses[2] <= 100
    assert 0 < pauses[3] < pauses[4] <= 4


@pytest.mark.parametrize(
    ("reply", "for_query", "for_passages"),
    [
        (Reply(500), 2, 2),
        (Reply(0), 2, 6),
        (Reply(429, headers={"Retry-After": "70"}), 1, 3),
        (Reply(429, headers={"Retry-After": "86400"}), 1, 1),
        (Reply(429, {"error": {"type": "insufficient_quota"}}), 1, 1),
        (Reply(400), 1, 1),
        (Reply(401), 1, 1),
        (Reply(307, headers={"Location": "/elsewhere"}), 1, 1),
    ],
)
def test_attempts_are_bounded(server, connect, reply, for_query, for_passages):
    server.script += [reply] * 20
    with pytest.raises(ModelUnavailable):
        connect().embed_query("query")
    with pytest.raises(ModelUnavailable), ignoring_outages():
        connect().embed_passages(["passage"])
    assert [text for text in server.texts if text != "probe"] == ["query"] * for_query + ["passage"] * for_passages


@pytest.mark.parametrize(
    "body",
    [
        b"<html>",
        [1],
        {"data": None},
        {"data": [{"index": 0, "embedding": [1, 2]}] * 2},
        answer([1, 2]),
        answer([1, 2], [1, 2, 3]),
        answer([1], [2]),
        answer([1, 2], [0, 0]),
        answer([1, 2], [float("nan"), 1]),
        answer([1, 2], [None, 1]),
        answer("AAAA", "AAAA"),
        answer(1, 2),
    ],
)
def test_a_wrong_answer_is_an_error(server, connect, body):
    server.script.append(Reply(body=body))
    with pytest.raises(ModelUnavailable, match=r"vaultmem\.toml"):
        connect(dimensions=2).embed_passages(["a", "b"])


def test_a_change_of_width_is_an_error(server, connect):
    server.script.append(Reply(body=answer([1, 2])))
    with pytest.raises(ModelUnavailable, match="2 dimensions at first"):
        connect(batch=1).embed_passages(["a", "b"])


@pytest.mark.parametrize(("status", "key"), [(400, KEY), (401, KEY), (500, KEY), (200, f"{KEY}\nx"), (200, f"{KEY}é")])
def test_no_secret_is_in_a_message(server, connect, status, key):
    server.script += [Reply(status, {"error": {"message": f"bad {KEY} with hunter2"}})] * 2
    with pytest.raises(ModelUnavailable) as raised:
        connect(server.url + "?token=hunter2", key).embed_query("a")
    assert KEY not in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("indexes", [[None, 1, 2], [2, None, 1], [None, None, None]])
def test_a_missing_index_is_0_or_the_items_place(server, connect, indexes):
    rows = [index or 0 for index in indexes] if any(indexes) else [0, 1, 2]
    items = [{"embedding": np.eye(3)[row].tolist()} for row in rows]
    items = [item | {"index": index} if index else item for item, index in zip(items, indexes, strict=True)]
    server.script.append(Reply(body={"data": items}))
    assert (connect().embed_passages(["a", "b", "c"]) == np.eye(3)).all()


def like_vllm(body):
    if "dimensions" in body:
        return Reply(400, {"object": "error", "message": "The model does not support matryoshka representation"})
    return None


def test_a_server_that_refuses_dimensions_is_asked_for_them_once(server, connect):
    server.rule = like_vllm
    embedder = connect(dimensions=16)
    assert np.allclose(embedder.embed_query("a"), unit(vector_of("a", 64)[:16]), atol=1e-6)
    embedder.embed_passages(["b"])
    assert ["dimensions" in request.body for request in server.requests] == [True, False, False]


def test_a_refused_text_does_not_stop_dimensions_from_being_sent(server, connect):
    server.rule = lambda body: Reply(400) if "bad" in body["input"] else None
    embedder = connect(dimensions=16)
    with pytest.raises(ModelUnavailable):
        embedder.embed_query("bad")
    embedder.embed_query("good")
    assert server.requests[-1].body["dimensions"] == 16


@pytest.mark.slow
@pytest.mark.parametrize(("most", "status", "settled"), [(32, 413, 32), (32, 422, 32), (10, 400, 8), (1, 500, 1)])
def test_batches_shrink_to_what_the_server_takes(server, connect, most, status, settled):
    server.rule = lambda body: Reply(status) if len(body["input"]) > most else like_vllm(body)
    embedder, texts = connect(dimensions=16), [f"text {number}" for number in range(64)]
    assert np.allclose(embedder.embed_passages(texts), [unit(vector_of(text, 64)[:16]) for text in texts], atol=1e-6)
    server.requests.clear()
    embedder.embed_passages(texts)
    assert {len(request.body["input"]) for request in server.requests} == {settled}


def test_a_refused_text_does_not_shrink_the_batches(server, connect):
    server.rule = lambda body: Reply(400) if "bad" in body["input"] else None
    embedder = connect(batch=8)
    with pytest.raises(ModelUnavailable):
        embedder.embed_passages(["bad", *"bcdefgh"])
    embedder.embed_passages(list("abcdefgh"))
    assert len(server.requests[-1].body["input"]) == 8


def test_a_query_that_is_too_long_is_cut(server, connect):
    server.rule = lambda body: Reply(500) if len(body["input"][0]) > 2000 else None
    connect(query_prompt="q: ").embed_query("word " * 2000)
    assert server.texts[-1].startswith("q: word word")
    assert len(server.texts[-1]) <= 2000


def test_index_sits_out_a_rate_limit_that_names_no_pause(server, connect, pauses):
    server.rule = lambda body: Reply(429) if sum(pauses) < 65 else None
    with ignoring_outages():
        assert connect().embed_passages(["a"]).shape == (1, 64)


def test_an_error_under_http_200_is_named(server, connect):
    server.rule = lambda body: Reply(body={"error": {"message": "No provider has this model", "code": 404}})
    with pytest.raises(ModelUnavailable, match="No provider has this model"):
        connect().embed_query("a")


def test_a_rate_limit_under_http_200_is_tried_again(server, connect):
    server.script.append(Reply(body={"error": {"message": "Slow down", "code": 429}}))
    assert connect().embed_query("a").shape == (64,)


def test_a_query_overtakes_passages(server, connect):
    embedder, release = connect(), threading.Event()
    server.script.append(Reply(after=release))
    with ThreadPoolExecutor() as threads:
        passages = threads.submit(embedder.embed_passages, ["slow"])
        server.arrived.wait(60)
        embedder.embed_query("quick")
        assert not passages.done()
        release.set()
    assert passages.result().shape == (1, 64)
