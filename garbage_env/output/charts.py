"""Charts, drawn without a display and without touching pyplot's global state."""

import io
import os
import warnings
from collections.abc import Collection, Mapping, Sequence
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
    text = printable(text if len(text) <= longest else "..." + text[3 - longest :]).replace(
        "$", r"\$"
    )
    return " " + text if text.startswith("_") else text


def labels(names: Collection[str], longest: int = 40) -> list[str]:
    """A label for each name. Long ones that end alike keep the part in which they differ."""

    short = {name: label(name, longest) for name in names}

    def apart(name: str) -> str:
        twins = [other[::-1] for other in names if short[other] == short[name]]
        shared = len(os.path.commonprefix(twins)) if len(twins) > 1 else 0  # noqa: RUF071
        return label(name[: -shared or None] + "..." * bool(shared), longest)

    return list(map(apart, names))


def figure(width: float, height: float, columns: int = 1, rows: int = 1) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    sheet = Figure((width, height), dpi=110, layout="constrained")
    panels = sheet.subplots(rows, columns, squeeze=False).ravel()
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#e4e7eb")
        panel.set_axisbelow(True)
    return sheet, panels


def _add_fonts(sheet: Any) -> None:
    """Let each text fall back on installed fonts for what the default one lacks."""
    from matplotlib import font_manager
    from matplotlib.text import Text

    for text in sheet.findobj(lambda one: isinstance(one, Text) and not one.get_text().isascii()):
        characters, families = frozenset(text.get_text()), list(text.get_fontfamily())
        for file in fonts.covering(characters - fonts.drawn_by(fonts.default(), characters)):
            if file not in (known.fname for known in font_manager.fontManager.ttflist):
                font_manager.fontManager.addfont(file)
            families.append(font_manager.FontProperties(fname=file).get_name())
        text.set_fontfamily(families)


def save(sheet: Any, file: reading.PathLike) -> None:
    content = io.BytesIO()
    _add_fonts(sheet)
    with warnings.catch_warnings():
        # One for each character, where `fonts` has said it once.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        sheet.savefig(content, format=file_format(file))
    files.write(file, content.getvalue())


def ratings(
    file: reading.PathLike, rated: Mapping[str, Sequence[float]], axis: str, unbounded: float
) -> None:
    """Each name's (mean, low, high). The axis is linear near zero, where good agents crowd.

    A bound as far out as `unbounded` ends in an arrow.
    """
    sheet, (panel,) = figure(8, 1 + 0.42 * len(rated))
    for row, (mean, low, high) in enumerate(rated.values()):
        panel.errorbar(
            mean, row, xerr=[[mean - low], [high - mean]], fmt="o", color=ACCENT, capsize=3
        )
        for bound, arrow in ((low, "<"), (high, ">")):
            if abs(bound) >= unbounded:
                panel.plot(bound, row, arrow, color=ACCENT, markersize=9)
        panel.annotate(
            f"{mean:+.1f}", (high, row), (8, -3.5), textcoords="offset points", color=INK
        )
    panel.set_yticks(range(len(rated)), labels(rated))
    panel.set_ylim(len(rated) - 0.5, -0.5)
    panel.set_xscale("symlog", linthresh=10, linscale=2)
    panel.xaxis.set_major_formatter("{x:g}")
    panel.margins(x=0.15)
    panel.set_xlabel(printable(axis).replace("$", r"\$") + " (logarithmic beyond 10)")
    save(sheet, file)
