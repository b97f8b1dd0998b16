"""The table and its events in plain ASCII."""

from collections.abc import Sequence

from garbage_env.game.cards import Card
from garbage_env.game.events import Event, View

ROW = 5  # Slots to a row.
YOU = "You"  # The name of a human player.


def seat_names(view: View, names: Sequence[str] | None) -> Sequence[str]:
    return names or [f"Player {seat}" for seat in range(len(view.tableaus))]


def _card_name(card: Card | None) -> str:
    return {"W": "a wild", "G": "garbage", 8: "an 8"}.get(card or 0, f"a {card}")


def _does(who: str, verb: str) -> str:
    if who == YOU:
        return f"{who} {verb}"
    return f"{who} {verb}es" if verb.endswith("h") else f"{who} {verb}s"


def sentence(event: Event, names: Sequence[str] | None = None) -> str:
    names, card = seat_names(event.view, names), _card_name(event.card)
    who = names[event.seat]
    match event.kind:
        case "reshuffle":
            return "The discards are shuffled into a new stock."
        case "take":
            return f"{_does(who, 'take')} {card} from the discards."
        case "place":
            found = _card_name(event.view.hand)
            return f"{_does(who, 'put')} {card} in slot {event.slot}; up comes {found}."
        case "finish":
            return f"{_does(who, 'finish')}{': the match is won' if event.view.over else ''}!"
        case "deal":
            opening = f" The discards open with {card}." if event.card else ""
            starts = _does(names[event.view.to_move], "start")
            return f"Round {event.view.round} is dealt. {starts}.{opening}"
    return f"{_does(who, event.kind)} {card}."


def headline(view: View, names: Sequence[str] | None = None) -> str:
    who = seat_names(view, names)[view.to_move if view.winner is None else view.winner]
    if not view.over:
        return "Your turn" if who == YOU else f"{who} to move"
    return _does(who, "forfeit" if view.winner is None else "win")


def reminder(view: View, seat: int, names: Sequence[str] | None = None) -> str:
    """What a seat may overlook: that its turn is the last, or that its full tableau is not done."""
    who, sentences = seat_names(view, names)[seat], []
    if view.last_turn and seat == view.to_move:
        whose = "your" if who == YOU else f"{who}'s"
        sentences.append(f"This is {whose} last turn of the round.")
    if (lacking := view.needs[seat]) and not view.over:
        *most, last = map(str, lacking)
        numbers = f"{', '.join(most)} and {last}" if most else last
        sentences.append(f"{_does(who, 'still need')} a real {numbers}.")
    return " ".join(sentences)


def _face(card: Card | None, otherwise: str) -> str:
    return f"[{otherwise if card is None else card:>2}]"


def scene(view: View, names: Sequence[str] | None = None) -> str:
    stock = "endless" if view.stock is None else view.stock
    piles = f"Stock {stock}   Discard {_face(view.discard, '')}   In hand {_face(view.hand, '')}"
    lines = [f"Round {view.round}: {headline(view, names)}", piles]
    for seat, (name, tableau) in enumerate(
        zip(seat_names(view, names), view.tableaus, strict=True)
    ):
        lines += ["", f"{'>' if seat == view.to_move else ' '} {name} (size {len(tableau)})"]
        for first in range(0, len(tableau), ROW):
            row = tableau[first : first + ROW]
            slots = f"{first + 1}-{first + len(row)}" if len(row) > 1 else str(first + 1)
            lines.append(f"  {slots:>4}  " + " ".join(_face(card, "##") for card in row))
    return "\n".join(lines)
