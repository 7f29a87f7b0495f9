import hashlib
import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from bot import Precedent, Settings
from bot.ml import loader
from bot.ml.hub import ONNX_FILES, ModelUnavailableError, find_file
from bot.ml.profile import EMBEDDERS, OLDER_RERANKER, RERANKERS
from bot.ml.reranker import DEFAULT_RERANKER, OnnxReranker
from bot.ml.runtime import Tokenizer
from bot.settings import DEFAULT_MODEL
from tests.support import fill, record, texts

pytestmark = pytest.mark.slow

FILES = ["model.safetensors", "config.json", "tokenizer.json"]
QUESTION = "is it ok to sleep in a test?"
PASSAGES = [
    "Never sleep in a test: wait for the event, or it will be flaky on a slow machine.",
    "This test has no assertion.",
    "Sort the imports.",
]


def file_of(model, name):
    return find_file(model, [name], RERANKERS[model].revision)


@pytest.fixture(scope="module")
def reranker():
    return loader.OnnxReranker(DEFAULT_RERANKER)  # The one that all tests share.


@pytest.fixture(scope="module")
def bert():
    return OnnxReranker(OLDER_RERANKER)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path / "reranker"
    folder.mkdir()
    for name in FILES:
        (folder / name).symlink_to(file_of(OLDER_RERANKER, name))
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


def test_scores_are_near_those_of_the_reference_implementation(reranker):
    reference = json.loads(
        (Path(__file__).parents[1] / "lab/data/reference_scores.json").read_text()
    )
    adapter = reranker.profile.adapter.read_bytes()
    assert hashlib.sha256(adapter).hexdigest() == reference["adapter"], "see tests/lab/README.md"
    assert len(adapter) < 3_000_000
    errors = [
        abs(reranker.score(question, reference["passages"]) - logits)
        for question, logits in reference["logits"].items()
    ]
    assert np.mean(errors) < 0.2
    assert np.max(errors) < 0.6


def test_a_copy_of_the_default_model_gets_the_adapter(reranker, tmp_path):
    for name in FILES:
        (tmp_path / name).symlink_to(file_of(DEFAULT_RERANKER, name))
    (tmp_path / "model.onnx").write_text("The publisher's own graph, which has no adapter.")
    expected = reranker.score(QUESTION, PASSAGES).tolist()
    assert OnnxReranker(str(tmp_path)).score(QUESTION, PASSAGES).tolist() == expected


def test_under_load_fewer_are_read_and_a_question_keeps_its_count(reranker):
    most = reranker.profile.candidates
    with ExitStack() as stack:
        counts = [stack.enter_context(reranker.turn(f"crowd {number}")) for number in range(9)]
    assert counts[:3] == [most, most // 2, max(6, most // 3)]
    assert counts[-1] == 6
    for question, expected in [("crowd 1", most // 2), ("all alone", most)]:
        with reranker.turn(question) as count:
            assert count == expected


def test_another_cross_encoder_answers():
    settings = Settings(precedent_model=DEFAULT_MODEL, precedent_reranker=OLDER_RERANKER)
    with Precedent(create=True, settings=settings) as precedent:
        fill(precedent, *map(record, PASSAGES))
        answer = precedent.ask(QUESTION)
        assert not precedent.ask("kubernetes ingress").excerpts
    assert answer.confident
    assert texts(answer)[0] == PASSAGES[0]
    assert "cross_encoder" in answer.excerpts[0].signals


def test_a_berts_scores_are_near_those_of_the_exact_model(bert):
    weights = safetensors.numpy.load_file(file_of(OLDER_RERANKER, "model.safetensors"))
    tokenizer = Tokenizer(file_of(OLDER_RERANKER, "tokenizer.json"), 512)
    exact = [exact_logit(weights, *tokenizer.encode_pair(QUESTION, text)) for text in PASSAGES]
    assert exact[0] > 0 > exact[1] > exact[2]
    assert bert.score(QUESTION, PASSAGES) == pytest.approx(exact, abs=0.4)


def test_a_score_does_not_depend_on_the_other_passages(reranker):
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda text: reranker.score(QUESTION, [text])[0], PASSAGES))
    assert reranker.score(QUESTION, PASSAGES).tolist() == alone


def test_any_text_gets_a_score(reranker):
    assert reranker.score(QUESTION, []).shape == (0,)
    scores = reranker.score("why " * 5000, ["", "\0\ud800", "漢字" * 100_000])
    assert scores.shape == (3,)
    assert np.isfinite(scores).all()


def test_the_graph_is_built_once_mended_if_damaged_and_usable_alone(bert, folder, tmp_path):
    expected = bert.score(QUESTION, PASSAGES).tolist()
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
