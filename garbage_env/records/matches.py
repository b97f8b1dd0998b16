"""One recorded match: its line, how it is made, and how it is played again."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from garbage_env.errors import InputError, StateError
from garbage_env.game import cards, events
from garbage_env.game.cards import CARDS, Card
from garbage_env.game.events import Move
from garbage_env.game.game import Game, as_game, state_of
from garbage_env.game.state import State
from garbage_env.inputs import checks, reading
from garbage_env.kernel.engine.moves import NOTHING_NEW, OPENING_DISCARD
from garbage_env.kernel.layout import ACTIONS
from garbage_env.rules import Rules, resolve

FORMAT = 2
_KEYS = ("format", "rules", "agents", "first", "actions", "cards", "winner", "checksum")
_KEYS_BY_FORMAT = {1: _KEYS, 2: (*_KEYS, "probabilities")}
_LONGEST = 2_000_000  # Actions or cards in a match.
_LONGEST_NAME = 4096


def checksum(data: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Match:
    """One whole match, as a record holds it.

    Attributes:
        rules: Its rules.
        agents: The players' names, by seat.
        first: The seat that started.
        actions: Every action, forced ones too.
        cards: Every card in the order it was revealed: 1 to 10, `"G"` or `"W"`.
        winner: The seat that won.
        probabilities: For each action, the probability that its player gave it, or None where that
            is unknown. It is empty in a match that an earlier release recorded.
    """

    rules: Rules
    agents: tuple[str, ...]
    first: int
    actions: tuple[int, ...]
    cards: tuple[Card, ...]
    winner: int
    probabilities: tuple[float | None, ...] = ()

    def to_line(self) -> str:
        """The match as a line of a record, without the line ending."""
        data = {"format": FORMAT, **vars(self), "rules": self.rules.to_dict()}
        return json.dumps(data | {"checksum": checksum(data)}, separators=(",", ":"))

    @classmethod
    def from_line(cls, line: str) -> Self:
        """The match on a line, verified against the rules and its checksum.

        Args:
            line: One line of a record.
        """
        data = checks.fields("a record", reading.parse_json(line), ["format"])
        keys = _KEYS_BY_FORMAT[checks.version("record", data["format"], FORMAT)]
        for key in checks.fields("the record", data, keys):
            checks.choice("record key", key, keys)
        rules = resolve(checks.fields("rules", data["rules"], []))
        actions = checks.sequence("actions", data["actions"], _LONGEST)
        probabilities = checks.sequence("probabilities", data.get("probabilities", []), _LONGEST)
        match = cls(
            rules,
            _checked_names(data["agents"], rules),
            checks.integer("first", data["first"], 0, rules.players - 1),
            tuple(checks.action(action, ACTIONS) for action in actions),
            tuple(checks.sequence("cards", data["cards"], _LONGEST)),
            checks.integer("winner", data["winner"], 0, rules.players - 1),
            tuple(map(_checked_probability, probabilities)),
        )
        for _ in Replay(match).steps():
            pass
        if data.pop("checksum") != checksum(data):
            raise InputError("it was edited: its checksum does not match")
        return match


def _checked_probability(given: Any) -> float | None:
    if given is None:
        return None
    if (probability := checks.real("a probability", given, 0, 1)) == 0:
        raise InputError("an action that was played cannot have the probability 0")
    return 1 if probability == 1 else probability  # Most are 1, and JSON tools drop a ".0".


def _checked_names(names: Any, rules: Rules) -> tuple[str, ...]:
    names = checks.sequence("agents", names, rules.players)
    fine = all(isinstance(name, str) and len(name) <= _LONGEST_NAME for name in names)
    if len(names) != rules.players or not fine:
        raise InputError(f"agents must be {rules.players} names, each under {_LONGEST_NAME} long")
    return tuple(names)


class Replay:
    """Plays a match again. `game` is true in all that is public, but not in its hidden cards."""

    def __init__(self, match: Match, pays_rounds: bool = False) -> None:
        self.match = match
        self._script = map(cards.code, match.cards)
        self.game = as_game(State.new(match.rules))
        self.state.pay_rounds(pays_rounds)
        self.state.deal(match.first)
        if match.rules.opening_discard:
            events.follow_script(self.game, OPENING_DISCARD, self._script)

    @property
    def state(self) -> State:
        return state_of(self.game)

    def steps(self) -> Iterator[tuple[int, Iterator[Move]]]:
        """Each action, before it is played, with its moves. Those left unread are played too."""
        for number, action in enumerate(self.match.actions, 1):
            try:
                self.state.checked(action)
                moves = events.moves(self.game, action, self._script)
                yield action, moves
                for _ in moves:
                    pass
            except (InputError, StateError) as error:
                raise InputError(f"step {number}: {error}") from None
        if not self.game.is_over or next(self._script, None) is not None:
            raise InputError("its actions and cards do not end where the match does")
        if self.game.winner != self.match.winner:
            raise InputError(f"seat {self.game.winner} wins, not seat {self.match.winner}")
        if len(self.match.probabilities) not in (0, len(self.match.actions)):
            raise InputError("it must have a probability for each action, or none at all")


def _is_just_dealt(game: Game) -> bool:
    """A game from a snapshot or an observation need not know how many steps led to it."""
    state = state_of(game)
    dealt = state.games["sizes"].sum() + game.rules.opening_discard
    has_begun = (
        state.field("steps") or state.field("reshuffles") or state.field("stock_at") != dealt
    )
    return not (has_begun or any(map(any, events.view(game).tableaus)))


class Recorder:
    """Steps a game, and notes all that a record needs.

    Args:
        game: A game that was just dealt. It is kept as `game`; step it only through the recorder.
        agents: The players' names, by seat. By default `Player 0` and up.
    """

    def __init__(self, game: Game, agents: Sequence[str] | None = None) -> None:
        if not _is_just_dealt(game):
            raise InputError("a record starts at the deal, and this game has begun")
        self.game, self._rules = game, game.rules
        sizes = state_of(game).games["sizes"][0, : game.rules.players].tolist()
        if tuple(sizes) != game.rules.sizes:  # As with an env's `random_sizes`.
            self._rules = game.rules.replace(size=sizes)
        self._first, self._actions = game.to_move, list[int]()
        self._probabilities: list[float | None] = []
        self._cards = [CARDS[state_of(game).field("top")]] if game.rules.opening_discard else []
        seats = [f"Player {seat}" for seat in range(game.rules.players)]
        self.agents = _checked_names(seats if agents is None else agents, game.rules)

    def moves(self, action: int, probability: float | None = None) -> Iterator[Move]:
        """`step`, pausing after each card that moves. Read it to its end; its items are internal.

        Args:
            action: A legal action.
            probability: As for `step`.
        """
        state = state_of(self.game)
        action, probability = state.checked(action), _checked_probability(probability)
        self._actions.append(action)
        self._probabilities.append(1 if state.legal() == 1 << action else probability)
        for move in events.moves(self.game, action):
            if move.source != NOTHING_NEW:
                self._cards.append(CARDS[move.card])
            yield move

    def step(self, action: int, probability: float | None = None) -> None:
        """Play an action, as `Game.step` does.

        Args:
            action: A legal action.
            probability: The probability that its player gave it, if you know that. A forced action
                always has 1.
        """
        for _ in self.moves(action, probability):
            pass

    def match(self) -> Match:
        """The finished match. Before the end this raises `StateError`."""
        if self.game.winner is None:
            raise StateError("only a finished match makes a record")
        return Match(
            self._rules,
            self.agents,
            self._first,
            tuple(self._actions),
            tuple(self._cards),
            self.game.winner,
            tuple(self._probabilities),
        )
