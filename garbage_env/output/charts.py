"""Matplotlib's figures, made and saved with no display and none of pyplot's global state."""

import io
import os
import warnings
from collections.abc import Collection
from typing import Any

from garbage_env.errors import printable
from garbage_env.inputs import checks, reading
from garbage_env.output import files, fonts

INK, ACCENT, MUTED = "#1f2933", "#1b7f5c", "#9aa5b1"
_FORMATS = ("png", "svg", "pdf")


def file_format(file: reading.PathLike) -> str:
    return checks.choice("chart format", reading.path(file).suffix[1:].lower(), _FORMATS)


def label(text: str, longest: int = 40) -> str:
    """Someone's text, which Matplotlib must not read as mathematics or hide."""
    if len(text) > longest:
        text = "..." + text[3 - longest :]
    text = printable(text).replace("$", r"\$")
    return " " + text if text.startswith("_") else text


def labels(names: Collection[str], longest: int = 40) -> list[str]:
    """A label for each name. Long ones that end alike keep the part in which they differ."""
    short = {name: label(name, longest) for name in names}

    def apart(name: str) -> str:
        twins = [other[::-1] for other in names if short[other] == short[name]]
        if len(twins) == 1:
            return short[name]
        shared = len(os.path.commonprefix(twins))  # noqa: RUF071
        return label(name[:-shared] + "...", longest)

    return list(map(apart, names))


def figure(width: float, height: float, columns: int = 1, rows: int = 1) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    chart = Figure((width, height), dpi=110, layout="constrained")
    panels = chart.subplots(rows, columns, squeeze=False).ravel()
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#e4e7eb")
        panel.set_axisbelow(True)
    return chart, panels


def _add_fonts(chart: Any) -> None:
    """Let each text fall back on installed fonts for what the default one lacks."""
    from matplotlib import font_manager
    from matplotlib.text import Text

    for text in chart.findobj(Text):
        if text.get_text().isascii():
            continue
        characters, families = frozenset(text.get_text()), list(text.get_fontfamily())
        for file in fonts.covering(characters - fonts.drawn_by(fonts.default(), characters)):
            if file not in (known.fname for known in font_manager.fontManager.ttflist):
                font_manager.fontManager.addfont(file)
            families.append(font_manager.FontProperties(fname=file).get_name())
        text.set_fontfamily(families)


def save(chart: Any, file: reading.PathLike) -> None:
    content = io.BytesIO()
    _add_fonts(chart)
    with warnings.catch_warnings():
        # One for each character, where `fonts` has said it once.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        chart.savefig(content, format=file_format(file))
    files.write(file, content.getvalue())
