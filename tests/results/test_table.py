"""A table of results as text and as JSON."""

import math

from garbage_env.output.text import width_of
from garbage_env.results.json_data import json_data
from garbage_env.results.table import Cell, Table, render
from garbage_env.stats import Estimate


def test_names_in_other_scripts_line_up():
    lines = str(Table(["name", "n"], [["猫猫猫", 1], ["e\u0301", 2]])).splitlines()
    assert lines == ["name    n", "------  -", "猫猫猫  1", "e\u0301       2"]


def test_only_the_wrapped_column_gives_way():
    rate = Estimate(0.5, 0.25, 0.75)
    rows = [["x" * 200, rate, Cell("failed")]]
    narrow, wide = Table("abc", rows, wrapped=0), Table("abc", rows)
    assert narrow.fits and not wide.fits
    for text in map(str, (narrow, wide)):
        assert text.count("x") == 200 and f"{rate.percent()}  failed" in text


def test_users_text_stays_text():
    text = render(["a\x1b[2J\nb", "  " + "word " * 30], [], Table(["\x07"], [[["[red]\r", "c"]]]))
    assert width_of(text) <= 80 and text.replace("\n", "").isprintable()
    paragraphs, table = text.split("\n\n")
    assert [line[:3] for line in paragraphs.split("\n")] == ["a\\x", "  w", "  w"]
    assert table.endswith("[red]\\r\nc")


def test_an_estimate_with_no_interval_has_null_bounds():
    assert json_data({"a": (Estimate(1, -math.inf, math.inf), Estimate(1, 0, 2))}) == {
        "a": [{"mean": 1, "low": None, "high": None}, {"mean": 1, "low": 0, "high": 2}]
    }
