"""A game as plain JSON data, and back. docs/formats.md describes the keys."""

import re
from typing import Any

import numpy as np

from garbage_env.errors import InputError, show, unknown
from garbage_env.game import cards, marks
from garbage_env.game.rule_sets import pile_length
from garbage_env.game.state import State
from garbage_env.inputs import checks, reading
from garbage_env.kernel.engine import turns
from garbage_env.kernel.entries import single
from garbage_env.kernel.layout import (
    CARD_KINDS,
    DRAWING,
    FACE_DOWN_POOL,
    MAX_CARDS,
    NO_CARD,
    NOBODY,
    OVER,
    PLACING_WILD,
    SLOTS,
    STOCK_POOL,
    WILD,
    Array,
    Record,
)
from garbage_env.rules import Rules, differences, resolve

FORMAT = 2
DEFAULT_KEY = "0" * 16
PHASES = ("draw", "wild", "over")
_REQUIRED = (
    *("format", "rules", "round", "sizes", "to_move", "phase", "winner"),
    *("tableaus", "stock", "discards"),
)
_COUNTERS = ("reshuffles", "turns", "steps", "bot_draws")
_OPTIONAL = (*_COUNTERS, "starter", "finisher", "offender", "key", "drawn", "stacked", "env")
_MAX_COUNT = 1 << 30  # Far from where the kernel's counters overflow.


def _names(codes: Array) -> list[cards.Card]:
    return [cards.CARDS[code] for code in codes.tolist()]


def _seat_or_none(seat: int) -> int | None:
    return None if seat == NOBODY else int(seat)


def dump(state: State) -> dict[str, Any]:
    rules, game, pile, settled = state.rules, state.games[0], state.piles[0], state.copy()
    sizes = game["sizes"][: rules.players].tolist()
    stock = np.empty(0 if rules.endless_deck else rules.cards - game["stock_at"], np.int8)
    single.settle_stock(settled.games, settled.piles, stock)
    snapshot = {
        "format": FORMAT,
        "rules": rules.to_dict(),
        "round": int(game["round"]),
        "sizes": sizes,
        "to_move": int(game["to_move"]),
        "phase": PHASES[game["phase"]],
        "tableaus": [
            [
                {"card": card, "up": not game["face_down"][seat] >> slot & 1}
                for slot, card in enumerate(_names(game["tableaus"][seat, :size]))
            ]
            for seat, size in enumerate(sizes)
        ],
        "stock": _names(stock),
        "discards": _names(pile[: game["discards"]]),
        **{key: _seat_or_none(game[key]) for key in ("winner", "starter", "finisher", "offender")},
        **{key: int(game[key]) for key in _COUNTERS},
        "key": f"{int(game['match_key']):016x}",  # As text: JSON tools round large numbers.
    }
    if rules.endless_deck:
        snapshot["drawn"] = int(game["stock_at"])
        snapshot["stacked"] = _names(pile[game["stock_at"] : game["shuffled_to"]])
    return snapshot


def read(snapshot: Any) -> tuple[dict[str, Any], Rules]:
    """A snapshot's data and rules, from the data itself or the path of a JSON file."""
    if isinstance(snapshot, str) or hasattr(snapshot, "__fspath__"):
        snapshot = reading.read_json(snapshot)
    checks.version("snapshot", checks.fields("a snapshot", snapshot, ["format"])["format"], FORMAT)
    for key in checks.fields("the snapshot", snapshot, _REQUIRED):
        if key not in _REQUIRED + _OPTIONAL:
            raise unknown("snapshot key", key, _REQUIRED + _OPTIONAL)
    return snapshot, resolve(checks.fields("the snapshot's rules", snapshot["rules"], []))


def load(snapshot: Any, before: State) -> State:
    """The snapshot's position as a new state, with the seed and the players of the one `before`.

    Without a key it goes on with the randomness of that seed's next match.
    """
    snapshot, its_rules = read(snapshot)
    by_set = [differences(its_rules, rules) for rules in before.rule_sets.listed]
    if nearest := min(by_set, key=len):
        raise InputError(f"the snapshot has other rules ({'; '.join(nearest)})")
    state = State.new(before.rule_sets)
    loaded, piles, place = state.games, state.piles, by_set.index([])
    loaded["seating"], loaded["rules"] = before.games["seating"], state.rule_sets.packed[place]
    loaded["seating"]["rule_set"], state.is_dealt = place, True
    rules = state.rules
    try:
        _load_progress(snapshot, rules, loaded[0])
        _load_tableaus(snapshot, rules, loaded[0])
        _load_pile(snapshot, rules, loaded[0], piles[0, : pile_length(rules)])
        _load_seating(snapshot.get("env", {}), rules, loaded[0])
        single.resume(loaded, "key" not in snapshot)
        _check_finishers(rules, loaded[0])
    except InputError as error:
        raise InputError(f"broken snapshot: {error}") from None
    return state


def _load_progress(snapshot: dict[str, Any], rules: Rules, game: Record) -> None:
    last_seat = rules.players - 1
    game["phase"] = PHASES.index(checks.choice("phase", snapshot["phase"], PHASES))
    game["round"] = checks.integer("round", snapshot["round"], 1, _MAX_COUNT)
    game["to_move"] = checks.integer("to_move", snapshot["to_move"], 0, last_seat)
    game["starter"] = checks.integer("starter", snapshot.get("starter", 0), 0, last_seat)
    for key in ("winner", "finisher", "offender"):
        seat = snapshot.get(key, snapshot["winner"] if key == "finisher" else None)
        game[key] = NOBODY if seat is None else checks.integer(key, seat, 0, last_seat)
    for key in _COUNTERS:
        game[key] = checks.integer(key, snapshot.get(key, 0), 0, _MAX_COUNT)
    key = snapshot.get("key", DEFAULT_KEY)
    if not isinstance(key, str) or not re.fullmatch("[0-9a-f]{16}", key):
        raise InputError(f"key must be 16 hexadecimal digits, not {show(key)}")
    game["match_key"] = int(key, 16)
    game["hand"] = WILD if game["phase"] == PLACING_WILD else NO_CARD


def _load_tableaus(snapshot: dict[str, Any], rules: Rules, game: Record) -> None:
    sizes = checks.sequence("sizes", snapshot["sizes"], rules.players)
    tableaus = checks.sequence("tableaus", snapshot["tableaus"], rules.players)
    if not len(sizes) == len(tableaus) == rules.players:
        raise InputError(f"sizes and tableaus must each list {rules.players} seats")
    for seat, (size, tableau) in enumerate(zip(sizes, tableaus, strict=True)):
        game["sizes"][seat] = checks.integer(f"seat {seat}'s size", size, 1, rules.sizes[seat])
        if len(checks.sequence("a tableau", tableau, SLOTS)) != size:
            raise InputError(f"seat {seat}'s tableau has {len(tableau)} slots, not {size}")
        for slot, held in enumerate(tableau):
            checks.fields("a slot", held, ["card", "up"])
            card = game["tableaus"][seat, slot] = cards.code(held["card"])
            if not checks.boolean("up", held["up"]):
                game["face_down"][seat] |= 1 << slot
            elif card == WILD:
                game["wilds"][seat] |= 1 << slot
            elif card != slot:
                raise InputError(f"seat {seat} has {held['card']!r} face up in slot {slot + 1}")


def _codes(snapshot: dict[str, Any], key: str, longest: int) -> list[int]:
    return [cards.code(card) for card in checks.sequence(key, snapshot.get(key, []), longest)]


def _tally(codes: list[int]) -> Array:
    return np.bincount(np.array(codes, int), minlength=CARD_KINDS)


def _load_pile(snapshot: dict[str, Any], rules: Rules, game: Record, pile: Array) -> None:
    stock, stacked = _codes(snapshot, "stock", MAX_CARDS), _codes(snapshot, "stacked", len(pile))
    discards = _codes(snapshot, "discards", len(pile))
    hidden, shown = list[int](), [WILD] * int(game["hand"] == WILD)
    for seat in range(rules.players):
        for slot, card in enumerate(game["tableaus"][seat, : game["sizes"][seat]].tolist()):
            (hidden if game["face_down"][seat] >> slot & 1 else shown).append(card)
    counts = _tally(stock + stacked + discards + hidden + shown)
    if game["offender"] != NOBODY and counts[WILD] == rules.wilds - 1 and not rules.endless_deck:
        game["hand"], counts[WILD] = WILD, rules.wilds  # It forfeited with that one in hand.
    for card, (found, held) in enumerate(zip(counts, rules.deck, strict=True)):
        if found != held and not (rules.endless_deck and held):
            raise InputError(f"it has {found} of card {cards.CARDS[card]!r}, not {held}")
    pile[: len(discards)] = discards
    game["discards"], game["top"] = len(discards), discards[-1] if discards else NO_CARD
    if rules.endless_deck:
        if stock or game["reshuffles"]:
            raise InputError("an endless deck has no stock and no reshuffles")
        # Stacked cards lie above every card in play, so that discards never overwrite them.
        low, high = len(discards + hidden + shown), len(pile) - len(stacked)
        low, high = (low, high) if stacked else (0, _MAX_COUNT)
        drawn = checks.integer("drawn", snapshot.get("drawn", low), low, high)
        stock = stacked
        game["pools"][STOCK_POOL] = rules.deck
    elif stacked or "drawn" in snapshot:
        raise InputError("stacked and drawn are for an endless deck")
    else:
        drawn = rules.cards - len(stock)
        game["pools"][STOCK_POOL] = _tally(stock if game["reshuffles"] else stock + hidden)
        game["pools"][FACE_DOWN_POOL] = _tally(hidden)
    pile[drawn : drawn + len(stock)] = stock
    game["stock_at"], game["shuffled_to"] = drawn, drawn + len(stock)


def rewards(saved: dict[str, Any], key: str, rules: Rules) -> list[float]:
    """A reward per seat, from what an env kept in its snapshot."""
    listed = checks.sequence(key, saved.get(key, [0] * rules.players), rules.players)
    if len(listed) != rules.players:
        raise InputError(f"{key} must list {rules.players} seats")
    return [checks.real(key, reward, -100, 100) for reward in listed]


def _load_seating(saved: Any, rules: Rules, game: Record) -> None:
    seating = game["seating"]
    for key in checks.fields("env", saved, []):
        checks.choice("env key", key, ("seat", "unpaid", "unread", "acted"))
    rewards(saved, "unread", rules)
    seating["unpaid"][: rules.players] = rewards(saved, "unpaid", rules)
    if "acted" in saved:
        marks.load(saved["acted"], rules, game)
    if seating["has_learner"]:
        seat = checks.integer("seat", saved.get("seat", int(game["to_move"])), 0, rules.players - 1)
        seating["learner"] = seat if seating["wanted_seat"] == NOBODY else seating["wanted_seat"]


def _check_finishers(rules: Rules, game: Record) -> None:
    finished = {seat for seat in range(rules.players) if not game["accepts"][seat]}
    sizes = game["sizes"]
    winners = {seat for seat in finished if turns.ends_match(rules.single_round, sizes[seat])}
    winner, finisher, mover = int(game["winner"]), int(game["finisher"]), int(game["to_move"])
    if (game["phase"] == OVER) != (winner != NOBODY or game["offender"] != NOBODY):
        raise InputError('a match has a winner just when its phase is "over"')
    if winners != {winner} - {NOBODY}:
        raise InputError("winner must be the one seat whose finish ends the match")
    if finisher not in (finished or {NOBODY}):
        raise InputError("finisher must be a seat that has finished, if any has")
    if game["phase"] in (DRAWING, PLACING_WILD) and finished:
        had_last_turn = {
            (finisher + turn) % rules.players for turn in range((mover - finisher) % rules.players)
        }
        if not rules.last_turn or not finished <= had_last_turn:
            raise InputError("a seat has finished, so the round cannot go on from here")
    if game["phase"] == PLACING_WILD and not game["face_down"][mover]:
        raise InputError('phase is "wild", but the player to move has no face-down slot')
