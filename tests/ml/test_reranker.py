import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.numpy

from bot.ml.hub import ONNX_FILES, ModelUnavailableError, find_file
from bot.ml.profile import EMBEDDERS, RERANKERS
from bot.ml.reranker import DEFAULT_RERANKER, OnnxReranker
from bot.ml.runtime import Tokenizer
from bot.settings import DEFAULT_MODEL

pytestmark = pytest.mark.slow

FILES = ["model.safetensors", "config.json", "tokenizer.json"]
QUESTION = "is it ok to sleep in a test?"
PASSAGES = [
    "Never sleep in a test: wait for the event, or it will be flaky on a slow machine.",
    "This test has no assertion.",
    "Sort the imports.",
]


def default_file(name):
    return find_file(DEFAULT_RERANKER, [name], RERANKERS[DEFAULT_RERANKER].revision)


@pytest.fixture(scope="module")
def reranker():
    return OnnxReranker()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path / "reranker"
    folder.mkdir()
    for name in FILES:
        (folder / name).symlink_to(default_file(name))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return folder


def exact_logit(weights, ids, type_ids):
    """Runs the six-layer BERT as the paper describes it, in floating point."""

    def dense(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normalize(name, x):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    def heads(name, x):
        return dense(name, x).reshape(len(x), 12, 32).swapaxes(0, 1)

    x = weights["bert.embeddings.word_embeddings.weight"][ids]
    x += weights["bert.embeddings.position_embeddings.weight"][: len(ids)]
    x += weights["bert.embeddings.token_type_embeddings.weight"][type_ids]
    x = normalize("bert.embeddings", x)
    for number in range(6):
        layer = f"bert.encoder.layer.{number}"
        q, k, v = (heads(f"{layer}.attention.self.{part}", x) for part in ("query", "key", "value"))
        scores = q @ k.swapaxes(1, 2) / math.sqrt(32)
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = (shares / shares.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(x.shape)
        x += dense(f"{layer}.attention.output.dense", mixed)
        x = normalize(f"{layer}.attention.output", x)
        hidden = dense(f"{layer}.intermediate.dense", x)
        hidden *= (1 + np.vectorize(math.erf)(hidden / math.sqrt(2))) / 2
        x = normalize(f"{layer}.output", x + dense(f"{layer}.output.dense", hidden))
    return dense("classifier", np.tanh(dense("bert.pooler.dense", x[0]))).item()


def test_scores_are_near_those_of_the_exact_model(reranker):
    weights = safetensors.numpy.load_file(default_file("model.safetensors"))
    tokenizer = Tokenizer(default_file("tokenizer.json"), 512)
    exact = [exact_logit(weights, *tokenizer.encode_pair(QUESTION, text)) for text in PASSAGES]
    assert exact[0] > 0 > exact[1] > exact[2]
    assert reranker.score(QUESTION, PASSAGES) == pytest.approx(exact, abs=0.4)


def test_a_score_does_not_depend_on_the_other_passages(reranker):
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda text: reranker.score(QUESTION, [text])[0], PASSAGES))
    assert reranker.score(QUESTION, PASSAGES).tolist() == alone


def test_any_text_gets_a_score(reranker):
    assert reranker.score(QUESTION, []).shape == (0,)
    scores = reranker.score("why " * 5000, ["", "\0\ud800", "漢字" * 100_000])
    assert scores.shape == (3,)
    assert np.isfinite(scores).all()


def test_the_graph_is_built_once_mended_if_damaged_and_usable_alone(reranker, folder, tmp_path):
    expected = reranker.score(QUESTION, PASSAGES).tolist()
    with ThreadPoolExecutor(2) as pool:
        for racer in pool.map(OnnxReranker, [str(folder)] * 2):
            assert racer.score(QUESTION, PASSAGES).tolist() == expected
    (graph,) = (tmp_path / "cache" / "precedent").iterdir()
    built = graph.stat()
    OnnxReranker(str(folder))
    assert graph.stat().st_mtime_ns == built.st_mtime_ns

    graph.write_bytes(graph.read_bytes()[:1000])
    OnnxReranker(str(folder))
    assert graph.stat().st_size == built.st_size

    graph.rename(folder / "model.onnx")
    alone = OnnxReranker(str(folder)).score(QUESTION, PASSAGES).tolist()
    assert alone == pytest.approx(expected, abs=0.1)  # The runtime rewrites a graph it is given.
    assert not graph.exists()


def test_it_loads_without_a_cache_and_leaves_the_builder_out_of_this_process(
    folder, tmp_path, monkeypatch, request
):
    (tmp_path / "cache").write_text("A file is in the way.")
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    program = (
        "import sys; from bot.ml.reranker import OnnxReranker;"
        "print(OnnxReranker(sys.argv[1]).score(sys.argv[2], sys.argv[3:]).argmax(),"
        "'onnx' in sys.modules)"
    )
    command = [sys.executable, "-c", program, str(folder), QUESTION, *reversed(PASSAGES)]
    assert subprocess.check_output(command, text=True).split() == ["2", "False"]


def test_a_model_of_another_kind_is_explained(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").unlink()
    (folder / "config.json").write_text(json.dumps({**config, "model_type": "deberta-v2"}))
    with pytest.raises(ModelUnavailableError, match="loaded: only a BERT model can be read"):
        OnnxReranker(str(folder))


def test_a_sentence_model_is_refused(folder):
    (folder / "model.onnx").symlink_to(
        find_file(DEFAULT_MODEL, ONNX_FILES, EMBEDDERS[DEFAULT_MODEL].revision)
    )
    with pytest.raises(ModelUnavailableError, match="not a cross-encoder"):
        OnnxReranker(str(folder))
