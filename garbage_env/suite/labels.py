"""What the reports of a comparison are called."""

import os
from collections.abc import Sequence

from garbage_env.agents import specs
from garbage_env.errors import InputError, show
from garbage_env.inputs import parsers, reading
from garbage_env.suite.catalogue import REFERENCES
from garbage_env.suite.reports import Report

Source = Report | reading.PathLike


def split(typed: str) -> tuple[str | None, str]:
    """LABEL=REPORT as its two parts. Either may hold an `=`, so REPORT is all that exists of it."""
    starts = [0, *(place + 1 for place, character in enumerate(typed) if character == "=")]
    for start in starts:
        rest = typed[start:]
        is_reference = parsers.name(specs.plain(rest)) in REFERENCES
        if is_reference or os.path.exists(os.path.expanduser(rest)):  # noqa: PTH110, PTH111
            break
    if not rest:
        raise InputError(f"{show(typed)} names no report; write LABEL=REPORT")
    return typed[: start - 1] if start else None, rest


def _loaded(source: Source, label: str | None) -> tuple[Report, str | None, str | None]:
    """The report, its label if it was given one, and otherwise its path if it has one."""
    if isinstance(source, str) and label is None:
        label, source = split(source)
    if label is not None and not (isinstance(label, str) and label.strip()):
        raise InputError(f"a label must be some text, not {show(label)}")
    if isinstance(source, Report):
        return source, label and label.strip(), None
    return Report.load(source), label and label.strip(), None if label else specs.plain(source)


def labelled(sources: Sequence[Source], labels: Sequence[str | None]) -> dict[str, Report]:
    """With no label a report goes by its learner, or beside a twin by its path or its place."""
    loaded = [_loaded(*pair) for pair in zip(sources, labels, strict=True)]
    names = [label or report._label for report, label, _ in loaded]
    paths = [path for _, _, path in loaded]
    reports = []
    for place, ((report, label, path), name) in enumerate(zip(loaded, names, strict=True), 1):
        if not label and names.count(name) > 1:
            name = path if path and paths.count(path) == 1 else f"{name} {place}"
        reports.append((name, report))
    return reading.without_repeats(reports)
