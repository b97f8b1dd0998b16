"""Puts measured tables into the docs, between marker comments."""

import platform
import re
from collections.abc import Sequence
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def markdown(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    found = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    cpu = f"{len(found)} cores of {found[0]}" if found else platform.processor()
    return f"{cpu}, {platform.system()}, Python {platform.python_version()}"


def publish(page: str, name: str, text: str) -> None:
    print(text, flush=True)
    start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
    before, found, rest = (DOCS / page).read_text().partition(start)
    if not found:
        raise SystemExit(f"docs/{page} has no marker {start.strip()}")
    (DOCS / page).write_text(f"{before}{start}{text}\n{end}{rest.partition(end)[2]}")
