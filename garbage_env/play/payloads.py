"""Views, steps and the coach's sums, as the JSON data that the page reads."""

from typing import Any

from garbage_env.game import events
from garbage_env.play import coach as coaching
from garbage_env.play import explaining
from garbage_env.render import text
from garbage_env.rules import Rules


def rules(in_force: Rules) -> dict[str, Any]:
    return {
        "rules": in_force.to_dict(),
        "rules_in_words": explaining.rules_in_words(in_force),
        "how_to_play": explaining.how_to_play(in_force),
    }


def view(table: events.View, names: list[str]) -> dict[str, Any]:
    reminders = [text.reminder(table, seat, names) for seat in range(len(names))]
    return vars(table) | {"headline": text.headline(table, names), "reminders": reminders}


def step(played: coaching.Step, names: list[str]) -> dict[str, Any]:
    moves = [
        vars(event) | {"view": view(event.view, names), "text": text.sentence(event, names)}
        for event in played.events
    ]
    details = played.details
    in_full = details and details._asdict() | {"points": coaching.points(details.cost)}
    percents = coaching.percents(played.chances)
    return played._asdict() | {"events": moves, "details": in_full, "percents": percents}


def splits(coach: coaching.Coach, is_over: bool = True) -> dict[str, Any]:
    seats = range(len(coach.chances))
    return {
        "splits": [coach.split(seat) for seat in seats] if is_over else None,
        "shown_splits": [coach.shown_split(seat) for seat in seats] if is_over else None,
        "unclear": [coach.unclear(seat) for seat in seats] if is_over else None,
    }
