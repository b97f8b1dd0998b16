import pytest

from garbage_env.train.runs import metrics


@pytest.fixture
def no_charts(monkeypatch):
    """Drawing its chart is most of a tiny run."""
    monkeypatch.setattr(metrics, "write_chart", lambda *_: None)
