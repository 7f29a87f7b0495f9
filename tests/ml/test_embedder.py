import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bot.ml.embedder import Embedder, unit
from bot.ml.hub import ONNX_FILES, ModelUnavailableError, find_file
from bot.ml.profile import EMBEDDERS, EmbedderProfile
from bot.settings import DEFAULT_MODEL

TEXTS = ["This buffer is never freed, so it leaks.", "memory leak", "Sort the imports."]


@pytest.fixture(scope="module")
def embedder():
    return Embedder(DEFAULT_MODEL)


@pytest.fixture
def folder(tmp_path):
    for choices in (ONNX_FILES, ["tokenizer.json"]):
        file = find_file(DEFAULT_MODEL, choices, EMBEDDERS[DEFAULT_MODEL].revision)
        (tmp_path / file.name).symlink_to(file)
    return tmp_path


def test_unit_scales_rows_and_leaves_zeros():
    assert np.allclose(unit(np.array([[3, 4], [0, 0]], np.float32)), [[0.6, 0.8], [0, 0]])


@pytest.mark.slow
def test_like_meanings_get_near_vectors(embedder):
    remark, topic, other = embedder.encode(TEXTS)
    assert np.linalg.norm(remark) == pytest.approx(1)
    assert remark @ topic > other @ topic + 0.3
    assert embedder.encode([]).shape == (0, 384)


@pytest.mark.slow
def test_many_texts_keep_their_order_across_batches_and_repeats(embedder):
    texts = [f"{text} " * times for times in (9, 1, 14, 4, 1, 7) for text in TEXTS]
    together = embedder.encode(texts)
    for text, vector in zip(texts, together, strict=True):
        assert embedder.encode([text])[0] @ vector > 0.98
    assert np.array_equal(together[3:6], together[12:15])


@pytest.mark.slow
def test_a_folder_of_the_two_files_suits_released_knowledge_bases(embedder, folder):
    local = Embedder(str(folder))
    assert local.fingerprint == embedder.fingerprint == "afdb6f1a0e45b715"
    assert np.array_equal(local.encode(TEXTS), embedder.encode(TEXTS))


@pytest.mark.slow
def test_a_profile_gives_a_model_its_prefixes_and_its_pooling(embedder, folder, monkeypatch):
    prefixed = EmbedderProfile(query_prefix="query: ", passage_prefix="passage: ")
    monkeypatch.setitem(EMBEDDERS, str(folder), prefixed)
    own = Embedder(str(folder))
    assert np.array_equal(own.encode(["leak"]), embedder.encode(["passage: leak"]))
    assert np.array_equal(own.encode_queries(["leak"]), embedder.encode(["query: leak"]))
    monkeypatch.setitem(EMBEDDERS, str(folder), EmbedderProfile(pooling="cls"))
    remark, subject, other = Embedder(str(folder)).encode(TEXTS)
    assert remark @ subject > other @ subject
    assert remark @ embedder.encode(TEXTS)[0] < 0.9


@pytest.mark.slow
def test_a_folder_named_like_the_default_model_does_not_replace_it(embedder):
    Path(DEFAULT_MODEL).mkdir(parents=True)
    Path(DEFAULT_MODEL, "model.onnx").write_text("somebody else's")
    assert Embedder(DEFAULT_MODEL).fingerprint == embedder.fingerprint


def test_a_wrong_folder_is_explained(tmp_path):
    with pytest.raises(ModelUnavailableError, match="no such folder"):
        Embedder(str(tmp_path / "absent"))
    with pytest.raises(ModelUnavailableError, match=r"no model_quantized\.onnx or model\.onnx"):
        Embedder(str(tmp_path))
    (tmp_path / "model.onnx").write_text("not a model")
    with pytest.raises(ModelUnavailableError, match=r"no tokenizer\.json"):
        Embedder(str(tmp_path))


WATCH_IMPORTS = """
import os, sys

class Watcher:
    def find_spec(self, name, path, target=None):
        if name == "onnxruntime":
            print("telemetry disabled:", os.environ.get("ORT_DISABLE_TELEMETRY"))
            # The real runtime must stay silent even when this test fails.
            os.environ["ORT_DISABLE_TELEMETRY"] = "1"

sys.meta_path.insert(0, Watcher())
from bot.ml.embedder import Embedder
print("loaded early:", {"onnxruntime", "tokenizers", "huggingface_hub"} & set(sys.modules))
Embedder(sys.argv[1])
"""


@pytest.mark.slow
def test_the_runtime_is_imported_late_and_with_telemetry_off(folder, request):
    environment = dict(os.environ, PYTHONPATH=str(request.config.rootpath))
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    command = [sys.executable, "-c", WATCH_IMPORTS, str(folder)]
    output = subprocess.check_output(command, env=environment, text=True)
    assert output.splitlines() == ["loaded early: set()", "telemetry disabled: 1"]


EXIT_WHILE_LOADING = """
import sys, threading, time
from pathlib import Path
from bot.ml.loader import LazyModel
from bot.ml.runtime import OnnxSession

class SlowExit:
    # Gives the loading thread time to come back into an interpreter that is shutting down.
    def __del__(self, sleep=time.sleep):
        sleep(0.5)

sys.modules["slow_exit"] = SlowExit()
busy = threading.Event()

def load_slowly():
    while True:
        OnnxSession(Path(sys.argv[1], "model_quantized.onnx"))
        busy.set()

LazyModel(load_slowly, print).get(0)
assert busy.wait(60)
time.sleep(0.02)
"""


@pytest.mark.slow
def test_a_process_ends_cleanly_while_a_model_is_loading(folder, request):
    environment = dict(os.environ, PYTHONPATH=str(request.config.rootpath))
    command = [sys.executable, "-c", EXIT_WHILE_LOADING, str(folder)]
    ended = subprocess.run(command, env=environment, capture_output=True, timeout=90)
    assert (ended.returncode, ended.stderr) == (0, b"")
