"""Reads the page's form for a new match. A refusal names the field, in the form's own words."""

import contextlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from garbage_env.errors import InputError
from garbage_env.inputs import checks
from garbage_env.kernel.layout import MAX_PLAYERS
from garbage_env.play import names
from garbage_env.play.refusals import Refusal
from garbage_env.rules import Rules, resolve

# By how the rules' own refusal starts: the field, and what to say there.
_CLASHES = {
    "wilds_bounce=false": (
        "wilds_bounce",
        'If a wild stays in its slot, it must count. Tick this, or set "Wilds count for a finish" '
        'to "Always".',
    ),
    "copies (": ("players", "The deck of these rules is too small for so many players."),
    "size ": ("size", "Each player starts with 1 to 10 cards."),
}


class Setup(NamedTuple):
    rules: Rules
    seats: list[str]  # An agent's name, or HUMAN.
    people: list[str | None]  # The name that each person has chosen.


@contextlib.contextmanager
def _at(field: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        said = str(error)
        raise Refusal(400, said, field=field, advice=f"{said[0].upper()}{said[1:]}.") from None


def _rules(options: Mapping[str, Any]) -> Rules:
    try:
        return resolve(options)
    except InputError as error:
        for start, (field, advice) in _CLASHES.items():
            if str(error).startswith(start):
                raise Refusal(400, str(error), field=field, advice=advice) from None
        raise


def _people(seats: list[str], typed: Any) -> list[str | None]:
    if len(typed := checks.sequence("names", typed, MAX_PLAYERS)) != len(seats):
        raise InputError("names needs an entry for each seat: a person's name, or null")
    chosen: dict[int, str | None] = {}
    for seat, name in enumerate(typed):
        with _at(f"name-{seat}"):
            if seats[seat] == names.HUMAN:
                chosen[seat] = None if name is None else names.checked(name)
            elif name is not None:
                raise InputError("only a person takes a name; give null for an agent")
    shown = dict(enumerate(seats)) | dict(
        zip(chosen, names.for_people([*chosen.values()]), strict=True)
    )
    for seat in filter(chosen.get, reversed(chosen)):
        with _at(f"name-{seat}"):
            names.refuse_twins(shown[seat], [shown[other] for other in shown if other != seat])
    return list(chosen.values())


def read(request: Any, agents: Collection[str], presets: Mapping[str, Mapping[str, Any]]) -> Setup:
    for key in checks.fields("the request", request, ["seats"]):
        checks.choice("request key", key, ("seats", "names", "preset", "rules"))
    preset = checks.choice("preset", request.get("preset", "regal"), list(presets))
    seats = list(checks.sequence("seats", request["seats"], MAX_PLAYERS))
    for name in seats:
        checks.choice("agent", name, [names.HUMAN, *agents])
    options = checks.fields("rules", request.get("rules", {}), [])
    rules = _rules({**presets[preset], **options, "players": len(seats)})
    if "optimal" in seats and rules.players > 2:
        with _at(f"seat-{seats.index('optimal')}"):
            raise InputError("the bot optimal plays only at a table of two; pick expert")
    return Setup(rules, seats, _people(seats, request.get("names", [None] * len(seats))))
