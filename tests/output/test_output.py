"""What output does to the files and programs that it meets."""

import csv
import os
import stat
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from PIL import Image

from garbage_env import Game, GarbageError
from garbage_env.game import events
from garbage_env.output import charts, files, fonts
from garbage_env.render import picture
from garbage_env.results.charts import ratings

BOARD = ("leaderboard", "greedy", "random", "--games", 4, "--no-luck", "--csv")


@pytest.mark.parametrize("mode", [0o600, 0o666])
def test_output_goes_through_a_link_and_keeps_the_mode(garbage, tmp_path, mode):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch()
    real.chmod(mode)
    link.symlink_to("real.csv")
    assert garbage(*BOARD, link)[0] == 0
    assert link.is_symlink() and "greedy" in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == mode
    assert sorted(tmp_path.iterdir()) == [link, real]


def test_a_private_file_is_private_while_it_is_written(tmp_path, monkeypatch):
    modes = []
    monkeypatch.setattr(os, "fsync", lambda file: modes.append(os.fstat(file).st_mode & 0o777))
    (tmp_path / "mine").touch(0o600)
    files.write(tmp_path / "mine", "secret")
    assert modes == [0o600]


def test_links_that_lead_nowhere(refused, tmp_path):
    (tmp_path / "link").symlink_to("new")
    files.write(tmp_path / "link", "made")
    assert (tmp_path / "new").read_text() == "made"
    for name, target in (("loop", "loop"), ("lost", "no/folder")):
        (tmp_path / name).symlink_to(target)
        assert "cannot write" in refused(*BOARD, tmp_path / name)


def test_output_goes_into_a_pipe(garbage, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert garbage(*BOARD, tmp_path / "pipe")[0] == 0
    assert os.read(reader, 1000).startswith(b"agent,") and (tmp_path / "pipe").is_fifo()
    os.close(reader)


def test_output_named_as_stdout_joins_what_is_there(capfd):
    os.write(1, b"before ")
    files.write("/dev/stdout", "table")
    os.write(1, b" after")
    assert capfd.readouterr().out == "before table after"


def test_a_read_only_file_is_left_alone(tmp_path, monkeypatch):
    (tmp_path / "kept").write_text("old")
    monkeypatch.setattr(os, "access", lambda path, _: path.name != "kept")  # Root may write any.
    for attempt in (files.check_writable, lambda file: files.write(file, "new")):
        with pytest.raises(GarbageError, match="read-only"):
            attempt(tmp_path / "kept")
    assert (tmp_path / "kept").read_text() == "old"


def test_writers_of_one_file_with_the_longest_name_do_not_mix(tmp_path):
    file, contents = tmp_path / ("n" * 255), [letter * 100_000 for letter in "abcdefgh"]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda content: files.write(file, content), contents))
    assert file.read_text() in contents and list(tmp_path.iterdir()) == [file]


def test_a_csv_holds_no_codes_and_no_formulas(tmp_path):
    files.write_csv(
        tmp_path / "csv", ["=a", "vs \x1b[2J"], [["\t=b", "\udc80é\r\n"], [-1.5, " @c"]]
    )
    assert list(csv.reader((tmp_path / "csv").open(encoding="utf-8"))) == [
        ["'=a", r"vs \x1b[2J"],
        [r"'\t=b", r"\udc80é\r\n"],
        ["-1.5", "' @c"],
    ]


def font_with(character, file):
    """A font whose one glyph is a filled square."""
    pen, builder = TTGlyphPen(None), FontBuilder(1000, isTTF=True)
    pen.moveTo((0, 0)), pen.lineTo((0, 900)), pen.lineTo((900, 900)), pen.lineTo((900, 0))
    pen.closePath()
    builder.setupGlyphOrder([".notdef", "square"])
    builder.setupCharacterMap({ord(character): "square"})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1000, 0)})
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": "Squares", "styleName": "Regular"})
    builder.setupOS2(usWeightClass=400), builder.setupPost(), builder.save(file)
    return str(file)


def chart_of(name, folder):
    ratings(folder / "chart.png", {name: (0, -1, 1)}, "points", 3000)
    return (np.array(Image.open(folder / "chart.png").convert("L")) < 30).sum()


def table_of(name, _):
    frame = picture.image(events.view(Game(seed=0)), None, ["a", name])
    return (np.array(frame.convert("L")) > 230).sum()


@pytest.mark.parametrize("ink", [chart_of, table_of])
def test_a_name_in_another_script_gets_an_installed_font_or_one_warning(tmp_path, monkeypatch, ink):
    installed = [fonts.default(), font_with("猫", tmp_path / "squares.ttf")]
    monkeypatch.setattr(fonts, "_installed", lambda: installed)
    monkeypatch.setattr(fonts, "_warned", False)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        squares = ink("猫" * 8, tmp_path)
        assert not caught
        boxes = [ink(name * 8, tmp_path) for name in "犬鳥"]
    assert ["no installed font has '犬'" in str(one.message) for one in caught] == [True]
    assert squares > max(boxes) + 500


def test_long_names_stay_apart_in_a_chart():
    names = [f"class/{who}/final_version/src/my_own_agent/bot.py:act" for who in ("ann", "bob")]
    assert charts.labels([*names, "greedy"]) == ["class/ann...", "class/bob...", "greedy"]
