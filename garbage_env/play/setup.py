"""Reads the page's form for a new match. A refusal names the field, in the form's own words."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from garbage_env.errors import InputError
from garbage_env.inputs import checks
from garbage_env.kernel.layout import MAX_PLAYERS
from garbage_env.play import names
from garbage_env.play.refusals import Refusal
from garbage_env.rules import OptionError, Rules, resolve

_ADVICE = {
    "wilds_bounce": (
        'If a wild stays in its slot, it must count. Tick this, or set "Wilds count for a finish" '
        'to "Always".'
    ),
    "players": "The deck of these rules is too small for so many players.",
    "size": "Each player starts with 1 to 10 cards.",
}


class Setup(NamedTuple):
    rules: Rules
    seats: list[str]  # An agent's name, or HUMAN.
    people: list[str | None]  # The name that each person has chosen.


def _refusal(field: str, message: str) -> Refusal:
    advice = _ADVICE.get(field, f"{message[0].upper()}{message[1:]}.")
    return Refusal(400, message, field=field, advice=advice)


def _people(seats: list[str], typed: Any) -> list[str | None]:
    if len(typed := checks.sequence("names", typed, MAX_PLAYERS)) != len(seats):
        raise InputError("names needs an entry for each seat: a person's name, or null")
    humans = [seat for seat, player in enumerate(seats) if player == names.HUMAN]
    named = [seat for seat, name in enumerate(typed) if name is not None]
    try:
        for seat in named:
            if seat not in humans:
                raise InputError("only a person takes a name; give null for an agent")
            typed[seat] = names.checked(typed[seat])
        people = [typed[seat] for seat in humans]
        shown = dict(enumerate(seats)) | dict(zip(humans, names.for_people(people), strict=True))
        for seat in reversed(named):
            names.refuse_twins(shown[seat], [shown[other] for other in shown if other != seat])
    except InputError as error:
        raise _refusal(f"name-{seat}", str(error)) from None
    return people


def read(request: Any, agents: Collection[str], presets: Mapping[str, Mapping[str, Any]]) -> Setup:
    for key in checks.fields("the request", request, ["seats"]):
        checks.choice("request key", key, ("seats", "names", "preset", "rules"))
    preset = checks.choice("preset", request.get("preset", "regal"), list(presets))
    seats = checks.sequence("seats", request["seats"], MAX_PLAYERS)
    for name in seats:
        checks.choice("agent", name, [names.HUMAN, *agents])
    options = checks.fields("rules", request.get("rules", {}), [])
    try:
        rules = resolve({**presets[preset], **options, "players": len(seats)})
    except OptionError as error:
        raise _refusal(error.option, str(error)) from None
    if "optimal" in seats and rules.players > 2:
        message = "the bot optimal plays only at a table of two; pick expert"
        raise _refusal(f"seat-{seats.index('optimal')}", message)
    return Setup(rules, seats, _people(seats, request.get("names", [None] * len(seats))))
