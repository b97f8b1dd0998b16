"""What happened in a step, card by card. Every view and record is made from these events."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from garbage_env.errors import InputError
from garbage_env.game.cards import CARDS, Card
from garbage_env.game.game import Game, state_of
from garbage_env.kernel.engine.moves import NOTHING_NEW
from garbage_env.kernel.entries import events as kernel
from garbage_env.kernel.layout import NO_ACTION, NO_CARD, NOBODY, OVER, ROUND_OVER, SLOTS, Array

_KINDS = {
    kernel.RESHUFFLES: "reshuffle",
    kernel.DRAWS: "draw",
    kernel.TAKES: "take",
    kernel.PLACES: "place",
    kernel.DISCARDS: "discard",
    kernel.FINISHES: "finish",
    kernel.DEALS: "deal",
}


@dataclass(frozen=True)
class View:
    """The table as a spectator sees it. It has no place for a hidden card."""

    tableaus: tuple[tuple[Card | None, ...], ...]  # None: face down.
    discard: Card | None
    hand: Card | None
    stock: int | None  # None: endless.
    round: int
    to_move: int
    over: bool
    winner: int | None
    needs: tuple[tuple[int, ...], ...] = ()  # By seat: the numbers that a full tableau lacks.
    last_turn: bool = False  # Someone has finished, and this is the mover's last try.


@dataclass(frozen=True)
class Event:
    """One card movement and the table after it."""

    kind: str
    seat: int
    card: Card | None  # The card drawn, taken, placed or discarded.
    slot: int | None  # 1-10, for "place".
    view: View


class Move(NamedTuple):
    """One card movement in the kernel's codes; see `kernel.entries.events.move`."""

    kind: int
    seat: int
    held: int
    slot: int
    card: int
    source: int
    goes_on: bool


def _card(code: int) -> Card | None:
    return None if code == NO_CARD else CARDS[code]


def view(game: Game) -> View:
    return view_of(state_of(game).games)


def view_of(games: Array) -> View:
    game = games[0]
    rules, face_down, tableaus = (
        game["rules"],
        game["face_down"].tolist(),
        game["tableaus"].tolist(),
    )
    return View(
        tableaus=tuple(
            tuple(
                None if face_down[seat] >> slot & 1 else CARDS[tableaus[seat][slot]]
                for slot in range(size)
            )
            for seat, size in enumerate(game["sizes"][: rules["players"]].tolist())
        ),
        discard=_card(game["top"]),
        hand=_card(game["hand"]),
        stock=None if rules["endless_deck"] else int(rules["cards"] - game["stock_at"]),
        round=int(game["round"]),
        to_move=int(game["to_move"]),
        over=bool(game["phase"] == OVER),
        winner=None if game["winner"] == NOBODY else int(game["winner"]),
        needs=tuple(
            ()
            if face_down[seat]
            else tuple(slot + 1 for slot in range(SLOTS) if accepts >> slot & 1)
            for seat, accepts in enumerate(game["accepts"][: rules["players"]].tolist())
        ),
        last_turn=bool(game["finisher"] != NOBODY and game["phase"] not in (OVER, ROUND_OVER)),
    )


def follow_script(game: Game, source: int, script: Iterator[int]) -> int:
    """Make the script's next card the one that was just revealed."""
    card = next(script, None)
    if card is None:
        raise InputError("the cards run out")
    state = state_of(game)
    if not kernel.substitute(state.games, state.piles, source, card):
        raise InputError(f"card {CARDS[card]!r} turns up where none is left")
    return card


def moves(game: Game, action: int, script: Iterator[int] | None = None) -> Iterator[Move]:
    """Play a legal action, pausing after each movement. `script` dictates the revealed cards."""
    state, goes_on = state_of(game), True
    while goes_on:
        move = Move(*kernel.move(state.games, state.piles, action))
        if script is not None and move.source != NOTHING_NEW:
            move = move._replace(card=follow_script(game, move.source, script))
        if move.kind != kernel.WAITS:
            yield move
        if move.kind != kernel.RESHUFFLES:
            action = NO_ACTION
        goes_on = move.goes_on


def event(game: Game, move: Move) -> Event:
    """The move that was just made, in users' terms."""
    picks_up = move.kind in (kernel.DRAWS, kernel.TAKES, kernel.DEALS)
    slot = move.slot + 1 if move.kind == kernel.PLACES else None
    card = _card(move.card if picks_up else move.held)
    return Event(_KINDS[move.kind], move.seat, card, slot, view(game))


def actions(game: Game, asked: Iterator[int]) -> Iterator[int]:
    """The next action each time: the kernel's own at this table, or else one from `asked`."""
    while not game.is_over:
        action = kernel.own_action(state_of(game).games)
        if action == NO_ACTION and (action := next(asked, NO_ACTION)) == NO_ACTION:
            return
        yield action
