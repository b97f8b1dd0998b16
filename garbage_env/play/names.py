"""What the players at a table are called."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from garbage_env.errors import InputError, show
from garbage_env.render.text import YOU

LONGEST = 20  # Characters in a label, or in a name that someone chooses.
HUMAN = "human"  # A person, in a request and in a record.
_GAP = "…"
_IN_A_NUMBER = r"(?<=\d)\.(?=\d)|(?<=\de)-(?=\d)"  # As in 0.01 and 3e-4.


def checked(name: Any) -> str:
    """A name that someone has typed."""
    if not isinstance(name, str) or not (name := " ".join(name.split())):
        raise InputError(f"a name must have some letters, which {show(name)} has not")
    if not (bare := name.replace("\u200d", "")).isprintable():  # That one joins emoji.
        raise InputError(f"the name {show(name)} has characters that cannot be shown")
    if len(name) > LONGEST:
        raise InputError(f"the name {show(bare)} is too long; use at most {LONGEST} characters")
    return name


def for_people(chosen: Sequence[str | None]) -> list[str]:
    """The name of each person at a table, whether they have chosen one or not."""
    if list(chosen) == [None]:
        return [YOU]
    return [name or f"Player {place}" for place, name in enumerate(chosen, 1)]


def refuse_twins(person: str, others: Collection[str]) -> None:
    if person.casefold() in map(str.casefold, others):
        raise InputError(f"two players are called {show(person)}; give each a name of their own")


def distinct(names: Sequence[str]) -> list[str]:
    """Names to show, with repeats numbered."""
    shown: list[str] = []
    for name in names:
        numbered = (f"{name} {number}" for number in range(1, 2 * len(names)))
        free = (label for label in numbered if label not in names and label not in shown)
        shown.append(next(free) if names.count(name) > 1 else name)
    return shown


def _without_shared(names: Sequence[str], separators: str) -> list[str]:
    """Each name, less the words that all of them have."""
    word = f"[{separators}]?(?:[^{separators}]|{_IN_A_NUMBER})+"
    pieces = [re.findall(word, name) for name in names]
    shared = set(pieces[0]).intersection(*pieces)
    kept = ("".join(_GAP if piece in shared else piece for piece in name) for name in pieces)
    return [re.sub(f"{_GAP}[{_GAP}{separators}]*", _GAP, name) for name in kept]


def _shortenings(names: Sequence[str]) -> Iterator[list[str]]:
    """Ways to shorten all of these, the most readable first. The last never fails."""
    if len(names) > 1:
        yield _without_shared(names, r"/\\:")
        yield _without_shared(names, r"/\\:_. -")
    yield [_GAP + name[1 - LONGEST :] for name in names]
    yield [f"{_GAP}{name[8 - LONGEST :]} #{place}" for place, name in enumerate(names, 1)]


def shortened(names: Collection[str]) -> dict[str, str]:
    """A label for each name. It keeps what differs from the others, whatever their order."""
    labels = {name: name for name in names if len(name) <= LONGEST}
    long = sorted(set(names) - labels.keys())
    for short in _shortenings(long):
        if len(set(short) - labels.keys()) == len(long) and all(
            len(label) <= LONGEST and label.strip(_GAP) for label in short
        ):
            break
    return labels | dict(zip(long, short, strict=True))


def in_review(recorded: Sequence[str]) -> list[str]:
    """A record's one person with no name is called as they were in play."""
    is_alone = recorded.count(HUMAN) == 1 and YOU not in recorded
    return distinct([YOU if is_alone and name == HUMAN else name for name in recorded])


def labels(names: Sequence[str]) -> list[str]:
    """For the seats of one recorded match."""
    return in_review(list(map(shortened(names).__getitem__, names)))
