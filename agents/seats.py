"""An agent at a table: its name, who plays for it, and the checks on what it answers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from garbage_env.agents import answers
from garbage_env.agents.answers import Answer
from garbage_env.agents.base import Agent, BuiltIn, attribute, observation_kind
from garbage_env.agents.bots import Bot
from garbage_env.agents.recurrent import Question, RecurrentState
from garbage_env.agents.specs import AgentLike, Spec
from garbage_env.agents.stateful import StatefulAgent
from garbage_env.errors import AgentError, GarbageError, InputError, WorkerError, show
from garbage_env.game import cards
from garbage_env.game.observations import views
from garbage_env.game.state import State
from garbage_env.inputs import checks
from garbage_env.kernel.layout import ACTIONS, ASK_AGENT, RANDOM, SLOTS, Array
from garbage_env.rules import Rules
from garbage_env.user_code import files, loader

_FIRST_ROW = np.zeros(1, np.int64)


@dataclass(frozen=True)
class Player:
    name: str
    agent: Agent
    recurrent_state: RecurrentState | None = None

    def __getstate__(self) -> dict[str, Any]:
        own = {key: value for key, value in vars(self).items() if key != "_origin"}
        return {"_origin": loader.origin_of(self.agent), **own}

    @property
    def is_compiled(self) -> bool:
        return isinstance(self.agent, Bot)

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.agent, BuiltIn)

    def kind(self) -> str:
        """Of the observations that it is given."""
        return observation_kind(self.agent)

    @property
    def has_memory(self) -> bool:
        """Whether its play depends on what it has seen before."""
        return isinstance(self.agent, StatefulAgent) or self.kind() == "recent"

    @property
    def skips_forced(self) -> bool:
        return attribute(self.agent, "skip_forced") is not False

    def seated(self) -> "Player":
        """This player, for one env, arena block or session. Only then can it be asked."""
        followed = RecurrentState(self.kind() == "recent") if self.has_memory else None
        return replace(self, recurrent_state=followed)

    @property
    def is_uniform(self) -> bool:
        return isinstance(self.agent, Bot) and self.agent.controller == RANDOM

    def known_probability(self, choices: int) -> float | None:
        """That of an action which it gave without probabilities, among so many legal ones."""
        if self.is_uniform:
            return 1 / choices
        return 1.0 if self.is_built_in else None

    def ask(self, question: Question) -> Answer:
        """The actions are legal int64s. The agent gets copies, to keep or change as it likes."""
        if not (self.skips_forced and question.state.games["seating"]["asks_forced"][0]):
            return self._call(question)
        # The kernel stops at forced steps for another agent at this table.
        actions, has_choice = question.masks.argmax(axis=1), question.masks.sum(axis=1) > 1
        if not has_choice.any():
            return Answer(actions)
        return answers.joined(actions, [(has_choice, self._call(question.part(has_choice)))])

    def _call(self, question: Question) -> Answer:
        agent, seen, masks = self.agent, question.observations, question.masks
        if self.recurrent_state is None:
            if isinstance(agent, BuiltIn) and type(agent).__call__ is BuiltIn.__call__:
                return self._checked(question, agent.choose, seen, masks)  # Its input is sound.
            return self._checked(question, agent, seen.copy(), masks.copy())
        seen, masks = seen.copy(), masks.copy()
        places, starts = self.recurrent_state.prepare(question, seen)
        if isinstance(agent, StatefulAgent):
            ids = self.recurrent_state.ids(agent, places)
            given = self._checked(question, agent.act, seen, masks, ids, starts)
        else:
            given = self._checked(question, agent, seen, masks)
        self.recurrent_state.note_answer(places)
        return given

    def ask_one(self, state: State) -> Answer:
        """`ask`, for the seat to move in a state of one game."""
        seen, mask = state.observe(state.field("to_move"))
        return self.ask(Question(state, _FIRST_ROW, seen[None], mask[None]))

    def _checked(self, question: Question, call: Callable[..., Any], *arguments: Array) -> Answer:
        observations, masks = question.observations, question.masks
        try:
            answer = call(*arguments)
        except WorkerError as error:  # From an agent that plays in a worker.
            if error.cause == "raised":
                raise self._error(str(error), observations, masks, 0) from error
            raise AgentError(f"agent {show(self.name)} {error}") from None
        except (Exception, SystemExit) as error:
            if self.is_built_in and isinstance(error, GarbageError):
                raise
            problem = f"raised {files.describe(error)}"
            raise self._error(problem, observations, masks, 0) from error
        numbers = self._as_numbers(answer, observations, masks)
        if numbers.ndim == 1:
            return Answer(self._as_legal(numbers, observations, masks))
        probabilities = numbers.astype(np.float64)
        if fault := answers.first_fault(probabilities, masks):
            raise self._error(fault[1], observations, masks, fault[0])
        return answers.sampled(question, probabilities)

    def _as_legal(self, actions: Array, observations: Array, masks: Array) -> Array:
        legal = (actions >= 0) & (actions < ACTIONS)
        if actions.dtype.kind == "f":
            legal &= actions == np.floor(actions)
        if legal.all():
            actions = actions.astype(np.int64)
            legal = masks[np.arange(len(masks)), actions] != 0
        if not legal.all():
            row = int(legal.argmin())
            value = "NaN" if np.isnan(actions[row]) else actions[row]
            raise self._error(self._illegal(value), observations, masks, row)
        return actions

    def _illegal(self, action: Any) -> str:
        return f"chose the illegal action {action}"

    def _as_numbers(self, answer: Any, observations: Array, masks: Array) -> Array:
        actions = checks.array(answer)
        if actions is None or actions.dtype.kind not in "iuf":
            problem = f"returned {show(answer)}, not an array of integers or of probabilities"
            if getattr(self.agent, "__name__", None) == "predict":
                problem += " (seat a model with garbage_env.train.as_agent)"
            elif hasattr(answer, "detach"):
                problem += " (for a tensor, return tensor.detach().float().cpu())"
        elif actions.shape not in ((len(masks),), masks.shape):
            problem = (
                f"returned shape {actions.shape}, not {(len(masks),)} for actions or "
                f"{masks.shape} for probabilities"
            )
        else:
            return actions
        raise self._error(problem, observations, masks, 0)

    def _error(self, problem: str, observations: Array, masks: Array, row: int) -> AgentError:
        summary = f"agent {show(self.name)} {problem}"
        error = AgentError(
            f"{summary}; position (row {row} of {len(masks)}): "
            f"{_position(observations[row])}; legal actions {np.flatnonzero(masks[row]).tolist()}"
        )
        error._summary = summary
        return error


def _position(observation: Array) -> str:
    seen = views(observation)
    tableaus = [
        " ".join(
            "#" if seen.face_down[seat, slot] else "W" if seen.wilds[seat, slot] else str(slot + 1)
            for slot in range(round(size * SLOTS))
        )
        for seat, size in enumerate(seen.sizes)
        if size
    ]
    discard = cards.CARDS[seen.discard.argmax()] if seen.discard.any() else "none"
    return f"own tableau [{tableaus[0]}], others [{'], ['.join(tableaus[1:])}], discard {discard}"


def player(spec: AgentLike | Player, rules: Rules) -> Player:
    if isinstance(spec, Player):
        return spec
    parsed = Spec.parse(spec)
    return Player(parsed.name, parsed.load(rules))


def opponents(given: AgentLike | Sequence[AgentLike], rules: Rules) -> list[Player]:
    """A seated player for each seat but the learner's, from one agent or a list."""
    others = rules.players - 1
    if not isinstance(given, list | tuple):
        return [player(given, rules).seated()] * others  # type: ignore[arg-type]
    if len(given) != others:
        raise InputError(f"opponent lists {len(given)} agents; give {others}, one per seat")
    return [player(spec, rules).seated() for spec in given]


def caveats(players: Iterable[Player], rules: Rules) -> tuple[str, ...]:
    said = (one.agent.caveat(rules) for one in players if isinstance(one.agent, BuiltIn))
    return tuple(dict.fromkeys(filter(None, said)))


def controllers(players: Sequence[Player]) -> list[int]:
    """The kernel's code for each: its own bot, or a call to the first with that agent."""
    agents = [id(player.agent) for player in players]
    return [
        player.agent.controller
        if isinstance(player.agent, Bot)
        else ASK_AGENT + agents.index(id(player.agent))
        for player in players
    ]


def any_wants_forced(players: Iterable[Player]) -> bool:
    return not all(player.skips_forced for player in players)


def answer(players: Sequence[Player], asked: Array, question: Question) -> Answer:
    """For waiting games, from one call to each agent. `asked` holds their controllers."""
    parts = []
    for controller in np.flatnonzero(np.bincount(asked)).tolist():
        own = np.flatnonzero(asked == controller)
        if len(own) == len(asked):
            return players[controller - ASK_AGENT].ask(question)
        parts.append((own, players[controller - ASK_AGENT].ask(question.part(own))))
    return answers.joined(np.empty(len(asked), np.int64), parts)
