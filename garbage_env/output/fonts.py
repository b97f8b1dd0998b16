"""Finds installed fonts for text in scripts that the built-in ones lack."""

import contextlib
import functools
import warnings
from pathlib import Path

_warned = False


@functools.cache
def _installed() -> list[str]:
    """Font files, with the plain sans ones first. Matplotlib's own list misses newer installs."""
    from matplotlib import font_manager

    def plainness(file: str) -> tuple[bool, bool, int, str]:
        name = Path(file).stem.lower()
        styled = any(style in name for style in ("bold", "italic", "oblique", "light", "mono"))
        return styled, "sans" not in name, len(name), file

    return sorted({default(), *font_manager.findSystemFonts()}, key=plainness)


def default() -> str:
    """The file of the font that charts use."""
    from matplotlib import font_manager

    return str(font_manager.findfont(font_manager.FontProperties()))


@functools.lru_cache(maxsize=1024)
def drawn_by(file: str, characters: frozenset[str]) -> frozenset[str]:
    """Those of these characters that a font has."""
    from matplotlib.ft2font import FT2Font

    # Colour fonts do not scale, and a "last resort" has a box for everything.
    with contextlib.suppress(RuntimeError, OSError):
        font = FT2Font(file)
        if font.scalable and "lastresort" not in font.family_name.lower().replace(" ", ""):
            return frozenset(char for char in characters if font.get_char_index(ord(char)))
    return frozenset()


def covering(characters: frozenset[str]) -> list[str]:
    """Font files that have these characters between them, the most useful first.

    It warns, once, if some character is in none.
    """
    global _warned
    files = []
    while characters:
        best = max(_installed(), key=lambda file: len(drawn_by(file, characters)))
        if not drawn_by(best, characters):
            break
        files.append(best)
        characters -= drawn_by(best, characters)
    if characters and not _warned:
        _warned = True
        warnings.warn(
            f"no installed font has {''.join(sorted(characters)[:8])!r}, so pictures show boxes "
            "there; install one that does, such as Noto",
            stacklevel=2,
        )
    return files
