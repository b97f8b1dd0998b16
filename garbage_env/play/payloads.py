"""Views, steps and the coach's sums, as the JSON data that the page reads."""

from typing import Any

from garbage_env.game import events
from garbage_env.play import coach as coaching
from garbage_env.render import text


def view(seen: events.View, names: list[str]) -> dict[str, Any]:
    return vars(seen) | {"headline": text.headline(seen, names)}


def step(played: coaching.Step, names: list[str]) -> dict[str, Any]:
    told = [
        vars(event) | {"view": view(event.view, names), "text": text.sentence(event, names)}
        for event in played.events
    ]
    return played._asdict() | {"events": told}


def splits(coach: coaching.Coach, names: list[str]) -> list[dict[str, float]]:
    return [coach.split(seat) for seat in range(len(names))]
