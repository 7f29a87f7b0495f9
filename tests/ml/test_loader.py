import queue
import threading
from concurrent.futures import ThreadPoolExecutor

from bot.ml import loader
from bot.ml.hub import ModelUnavailableError
from bot.ml.loader import LazyModel


class Source:
    """A load that blocks until it is handed a model, or an error to raise."""

    def __init__(self, *outcomes):
        self.threads = queue.Queue()
        self.outcomes = queue.Queue()
        for outcome in outcomes:
            self.outcomes.put(outcome)

    def __call__(self):
        self.threads.put(threading.current_thread())
        outcome = self.outcomes.get(timeout=30)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def finish(self, outcome):
        thread = self.threads.get(timeout=30)
        self.outcomes.put(outcome)
        thread.join()


def test_many_callers_share_one_load_in_a_daemon_thread():
    source = Source("model")
    lazy = LazyModel(source, print)
    assert source.threads.empty()
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lazy.get, [None] * 32)) == {"model"}
    assert source.threads.get().daemon
    assert source.threads.empty()


def test_a_long_wait_is_announced_once_and_blocks_no_other_caller(monkeypatch):
    monkeypatch.setattr(loader, "NOTICE_SECONDS", 0)
    source, warnings = Source(), queue.Queue()
    lazy = LazyModel(source, warnings.put)
    with ThreadPoolExecutor(1) as pool:
        patient = pool.submit(lazy.get)
        assert "Waiting for a model" in warnings.get(timeout=30)
        assert lazy.get(0) is None
        assert lazy.get(0.01) is None
        assert lazy.problem is None
        source.finish("model")
        assert patient.result() == "model"
    assert warnings.empty()


def test_a_failure_is_remembered_and_reported_once():
    source, warnings = Source(ModelUnavailableError("No network.")), []
    lazy = LazyModel(source, warnings.append)
    assert [lazy.get(), lazy.get()] == [None, None]
    assert lazy.problem == "No network."
    assert warnings == ["No network."]
    assert source.threads.qsize() == 1


def test_nobody_waits_for_a_retry(monkeypatch):
    monkeypatch.setattr(loader, "RETRY_SECONDS", 0)
    source, warnings = Source(), []
    lazy = LazyModel(source, warnings.append)
    for _ in range(2):
        assert lazy.get(0) is None
        source.finish(ModelUnavailableError("No network."))
    assert lazy.get() is None
    source.finish("model")
    assert (lazy.get(), lazy.problem) == ("model", None)
    assert warnings == ["No network."]


def test_an_unexpected_error_is_one_line_without_a_password():
    lazy = LazyModel(Source(RuntimeError("via http://ana:hunter2@proxy\nmore")), print)
    assert lazy.get() is None
    assert lazy.problem == "A model cannot be loaded: via http://proxy"
