import logging
import threading

from bench import heartbeat
from bench.heartbeat import working


def test_the_innermost_work_speaks_after_a_silence_and_short_work_says_nothing(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "bench")
    with working("Quick"):
        pass
    assert not caplog.records

    heard = threading.Event()
    monkeypatch.setattr(heartbeat, "SILENCE_SECONDS", 0.01)
    monkeypatch.setattr(heartbeat.log, "filters", [lambda record: "Inner" in record.args and not heard.set()])
    before = threading.active_count()
    with working("Outer"), working("Inner"):
        assert heard.wait(60)

    assert caplog.messages[0].startswith("Inner (") and threading.active_count() == before
