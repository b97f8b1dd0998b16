"""One match in play, among people and agents."""

from collections.abc import Sequence

from garbage_env.agents.seats import Player, caveats
from garbage_env.game.game import Game, state_of
from garbage_env.play import names
from garbage_env.play.coach import Coach, Step
from garbage_env.records import Recorder
from garbage_env.rules import Rules


class Session:
    def __init__(
        self,
        rules: Rules,
        players: Sequence[Player | None],
        seed: int | None = None,
        people: Sequence[str | None] = (),
    ) -> None:
        """`players` has None on each person's seat, and `people` the names that they chose."""
        self.players = [player and player.seated() for player in players]
        self.game = Game(rules, seed)
        self.humans = [seat for seat, player in enumerate(players) if player is None]
        people = people or [None] * len(self.humans)
        shown = iter(names.for_people(people))
        self.unnumbered_names = [player.name if player else next(shown) for player in players]
        self.names, recorded = names.distinct(self.unnumbered_names), list(self.unnumbered_names)
        if list(people) == [None]:
            recorded[self.humans[0]] = names.HUMAN
        self.recorder = Recorder(self.game, recorded)
        self.coach, self.actions = Coach(self.game), list[int]()
        self.caveats = caveats(filter(None, players), rules)

    @property
    def waits_for_human(self) -> bool:
        return not self.game.is_over and self.game.to_move in self.humans

    @property
    def waits_for_agent(self) -> bool:
        return not (self.game.is_over or self.waits_for_human)

    def play(self, action: int, probability: float | None = None) -> Step:
        action = state_of(self.game).checked(action)
        if probability is None and (player := self.players[self.game.to_move]):
            probability = player.known_probability(len(self.game.legal_actions()))
        step = self.coach.follow(action, self.recorder.moves(action, probability))
        self.actions.append(action)
        if self.game.is_over:  # A server keeps the match a while, but its ids are free now.
            self.players = [None] * len(self.players)
        return step

    def _ask_agent(self) -> tuple[int, float | None]:
        """Its action, with the probability if that was sampled."""
        player, legal = self.players[self.game.to_move], self.game.legal_actions()
        if player is None or (len(legal) == 1 and player.skips_forced):
            return legal[0], None
        answer = player.ask_one(state_of(self.game))
        return answer.actions.item(), answer.chosen_probabilities().item() or None

    def play_agent(self) -> Step:
        return self.play(*self._ask_agent())

    def replay(self, action: int) -> None:
        """Play an action again. An agent that has a memory is asked too, so as to rebuild that."""
        if (player := self.players[self.game.to_move]) and player.recurrent_state:
            self._ask_agent()
        self.play(action)
