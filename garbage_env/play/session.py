"""One match in play: a human on at most one seat, agents on the rest."""

from collections.abc import Sequence

from garbage_env.agents.seats import Player, caveats
from garbage_env.game.game import Game, state_of
from garbage_env.play.coach import Coach, Step, distinct
from garbage_env.records import Recorder
from garbage_env.render.text import YOU
from garbage_env.rules import Rules


class Session:
    def __init__(
        self, rules: Rules, players: Sequence[Player | None], seed: int | None = None
    ) -> None:
        """`players` has None on the human's seat."""
        self.players = [player and player.seated() for player in players]
        self.game = Game(rules, seed)
        self.human = players.index(None) if None in players else None
        self.names = distinct([player.name if player else YOU for player in players])
        self.recorder = Recorder(
            self.game, [player.name if player else "human" for player in players]
        )
        self.coach = Coach(self.game)
        self.caveats = caveats(filter(None, players), rules)

    @property
    def waits_for_human(self) -> bool:
        return not self.game.is_over and self.game.to_move == self.human

    def play(self, action: int) -> Step:
        action = state_of(self.game).checked(action)
        step = self.coach.follow(action, self.recorder.moves(action))
        if self.game.is_over:  # A server keeps the match a while, but its ids are free now.
            self.players = [None] * len(self.players)
        return step

    def play_agent(self) -> Step:
        game, legal = self.game, self.game.legal_actions()
        player = self.players[game.to_move]
        if len(legal) == 1 or player is None:
            return self.play(legal[0])
        return self.play(player.ask_one(state_of(game)))
