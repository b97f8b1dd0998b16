"""The table and its events in plain ASCII."""

from collections.abc import Sequence

from garbage_env.account import Event, View
from garbage_env.cards import Card

ROW = 5  # Slots to a row.


def seat_names(view: View, names: Sequence[str] | None) -> Sequence[str]:
    return names or [f"Player {seat}" for seat in range(len(view.tableaus))]


def _spoken(card: Card | None) -> str:
    return {"W": "a wild", "G": "garbage", 8: "an 8"}.get(card or 0, f"a {card}")


def sentence(event: Event, names: Sequence[str] | None = None) -> str:
    names, card = seat_names(event.view, names), _spoken(event.card)
    who = names[event.seat]
    match event.kind:
        case "reshuffle":
            return "The discards are shuffled into a new stock."
        case "draw":
            return f"{who} draws {card}."
        case "take":
            return f"{who} takes {card} from the discards."
        case "place":
            return f"{who} puts {card} in slot {event.slot} and picks up {_spoken(event.view.hand)}."
        case "discard":
            return f"{who} discards {card}."
        case "finish":
            return f"{who} finishes{' and wins the match' if event.view.over else ''}!"
    opening = f" The discards open with {card}." if event.card else ""
    return f"Round {event.view.round} is dealt. {names[event.view.to_move]} starts.{opening}"


def headline(view: View, names: Sequence[str] | None = None) -> str:
    names = seat_names(view, names)
    if not view.over:
        return f"{names[view.to_move]} to move"
    return f"{names[view.to_move]} forfeits" if view.winner is None else f"{names[view.winner]} wins"


def _face(card: Card | None, otherwise: str) -> str:
    return f"[{otherwise if card is None else card:>2}]"


def table(view: View, names: Sequence[str] | None = None) -> str:
    stock = "endless" if view.stock is None else view.stock
    piles = f"Stock {stock}   Discard {_face(view.discard, '')}   In hand {_face(view.hand, '')}"
    lines = [f"Round {view.round}: {headline(view, names)}", piles]
    for seat, (name, tableau) in enumerate(zip(seat_names(view, names), view.tableaus, strict=True)):
        lines += ["", f"{'>' if seat == view.to_move else ' '} {name} (size {len(tableau)})"]
        for first in range(0, len(tableau), ROW):
            row = tableau[first : first + ROW]
            slots = f"{first + 1}-{first + len(row)}" if len(row) > 1 else str(first + 1)
            lines.append(f"  {slots:>4}  " + " ".join(_face(card, "##") for card in row))
    return "\n".join(lines)
