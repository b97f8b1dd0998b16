"""How `--set` reads a value for a function."""

from typing import Optional

import pytest

from garbage_env import InputError
from garbage_env.suite import keywords


def learn(task, seed, count=1, on: bool | None = None, cap: "Optional[float]" = None, *, name: str, loose=None, **more):  # fmt: skip  # noqa: UP045
    pass


@pytest.mark.parametrize(
    ("key", "typed", "expected"),
    [
        ("count", "1e3", 1000),
        ("count", "0.5", 0.5),
        ("count", "None", None),
        ("on", "0", False),
        ("cap", "2", 2.0),
        ("cap", "null", None),
        ("name", "7", "7"),
        ("loose", "Off", False),
        ("loose", "'off'", "off"),
        ("loose", "relu", "relu"),
        ("Other", "[1, 2.5]", [1, 2.5]),
    ],
)
def test_a_value_has_the_type_that_the_function_expects(key, typed, expected):
    assert repr(keywords.for_function(learn, {key: typed})) == repr({key: expected})


@pytest.mark.parametrize("settings", [{"cap": "high"}, {"on": "2"}, {"cap": 1, "CAP": 2}])
def test_what_does_not_fit_is_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        keywords.for_function(learn, settings)
