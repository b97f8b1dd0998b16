"""One of the browser's matches, as plain data. Nothing here returns a hidden card or a seed.

The game moves by steps, and the table by cards. `shown` in the state is the table, which every page
draws as it is: a page must ask for each card, so a pause holds all of them at the same one.
"""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from garbage_env.errors import AgentError, InputError
from garbage_env.game import events
from garbage_env.inputs import checks
from garbage_env.play import coach as coaching
from garbage_env.play import payloads
from garbage_env.play.refusals import Refusal
from garbage_env.play.saves import Saved
from garbage_env.play.session import Session

_STEPS_WHEN_WATCHING = 4
_LOG_LINES = 60


class LiveMatch:
    """One request at a time may move. The others are answered meanwhile, from the last position."""

    def __init__(
        self,
        session: Session,
        seat_agents: Callable[[], Session],
        labels: list[str],
        agent_locks: Mapping[int, threading.Lock],
        saved: Saved,
        save: Callable[[Saved], bool],
    ) -> None:
        """Bring a session that was just dealt to where `saved` stands.

        `seat_agents` deals it again with its agents loaded anew, for their first move and after a
        failure. `agent_locks` has those of the seats whose agents other tables share.
        """
        self.session, self.touched = session, time.monotonic()
        self._labels, self._agent_locks = labels, agent_locks
        self._seat_agents, self._is_seated = seat_agents, False
        self._moving, self._changing = threading.Lock(), threading.Lock()
        self._saved, self._save, self._is_saved = saved, save, True
        # The table as it is shown, and then after each card that is played but not yet shown.
        self._frames = [self._first_frame()]
        for action in saved.actions:
            self._add_frames(payloads.step(session.play(action), labels))
        del self._frames[: checks.integer("card", saved.card, 0, self._frames[-1]["card"])]
        self._position = self._read_position()

    def _first_frame(self) -> dict[str, Any]:
        session = self.session
        return {
            "card": 0,
            "event": None,
            "view": payloads.view(events.view(session.game), self._labels),
            "you": next(iter(session.humans), None),
            "percents": coaching.percents(session.coach.chances),
            "log": list(session.caveats),
            "remark": None,
        }

    def _add_frames(self, step: dict[str, Any]) -> None:
        """A remark stays until its player's next turn. With people, it is only for them."""
        session, seat, remark = self.session, step["seat"], self._frames[-1]["remark"]
        if step["mistake"] and (seat in session.humans or not session.humans):
            remark = {"seat": seat, "mistake": step["mistake"]}
        elif remark and remark["seat"] == seat and step["events"][0]["kind"] != "place":
            remark = None
        for event in step["events"]:
            last = self._frames[-1]
            remark = None if event["kind"] == "deal" or event["view"]["over"] else remark
            log = [*last["log"], event["text"]][-_LOG_LINES:]
            changes = {"event": event, "view": event["view"], "log": log, "remark": remark}
            self._frames.append(last | changes | {"card": last["card"] + 1})
        self._frames[-1]["percents"] = step["percents"]
        if session.waits_for_human:
            self._frames[-1]["you"] = session.game.to_move

    def _read_position(self) -> dict[str, Any]:
        session, coach = self.session, self.session.coach
        costs = coach.judge() if session.waits_for_human else {}
        return {
            "version": len(session.actions),
            "names": session.names,
            "labels": self._labels,
            "humans": session.humans,
            **{key: self._frames[-1][key] for key in ("you", "view", "log")},
            "actions": [{"action": action, **cost._asdict()} for action, cost in costs.items()],
            "chances": coach.chances,
            "exact": coach.exact,
            **payloads.splits(coach, session.game.is_over),
            **payloads.rules(session.game.rules),
        }

    def state(self) -> dict[str, Any]:
        with self._changing:
            return self._position | {
                "shown": self._frames[0] | {"cards_left": len(self._frames) - 1},
                "paused": self._saved.paused,
                "saved": self._is_saved,
                "thinking": self._moving.locked(),
            }

    def _keep(self, **changes: Any) -> None:
        self._saved = self._saved._replace(**changes)
        self._is_saved = self._save(self._saved)

    def save(self) -> None:
        with self._changing:
            self._keep()

    def pause(self, request: Any) -> dict[str, Any]:
        for key in checks.fields("the request", request, ["paused"]):
            checks.choice("request key", key, ("paused",))
        with self._changing:
            self._keep(paused=checks.boolean("paused", request["paused"]))
        return self.state()

    def close(self) -> None:
        """A move that is under way must not save the match again."""
        with self._changing:
            self._save = lambda _: False

    def _advance(self, step: coaching.Step | None, by_one_card: bool) -> Any:
        """Take in a step, and move the table on unless a pause has come meanwhile."""
        told = step and payloads.step(step, self._labels)
        with self._changing:
            if told:
                self._add_frames(told)
                self._position = self._read_position()
            if not self._saved.paused:
                del self._frames[: 1 if by_one_card else -1]
            self._keep(actions=tuple(self.session.actions), card=self._frames[0]["card"])
        return told

    def _agent_lock(self, session: Session) -> contextlib.AbstractContextManager[Any]:
        return self._agent_locks.get(session.game.to_move) or contextlib.nullcontext()

    def _step(self, action: Any) -> coaching.Step:
        session = self.session
        if session.waits_for_human:
            return session.play(action)
        if action is not None or session.game.is_over:
            raise InputError("it is not your turn")
        if not self._is_seated:
            session = self._seat_agents()
            for played in self.session.actions:
                with self._agent_lock(session):
                    session.replay(played)
            self.session = session
        self._is_seated = False  # Unless the agent answers.
        with self._agent_lock(session):
            step = session.play_agent()
        self._is_seated = True
        return step

    @contextlib.contextmanager
    def _turn(self, request: Any, key: str) -> Iterator[dict[str, Any]]:
        """Let in a request whose `key` is the latest. Gives more fields for its answer."""
        seen = checks.integer(key, checks.fields("the request", request, [key, "action"])[key], 0)
        if not self._moving.acquire(blocking=False):
            raise Refusal(409, "another page is making this move")
        told: dict[str, Any] = {}
        try:
            if seen != (self._position if key == "version" else self._frames[0])[key]:
                raise Refusal(409, "the match has moved on since this page last saw it")
            if self._saved.paused:
                raise Refusal(409, "the match is paused")
            yield told
        except AgentError as error:
            told["error"] = str(error)
        finally:
            self._moving.release()

    def move(self, request: Any) -> dict[str, Any]:
        """Play a person's action, or none, and then the agents."""
        steps: list[Any] = []
        with self._turn(request, "version") as told:
            most = math.inf if self.session.humans else _STEPS_WHEN_WATCHING
            if "most_steps" in request:
                most = checks.integer("most_steps", request["most_steps"], 1, 100)
            steps.append(self._advance(self._step(request["action"]), False))
            while len(steps) < most and self.session.waits_for_agent and not self._saved.paused:
                steps.append(self._advance(self._step(None), False))
        return self.state() | told | {"steps": steps}

    def next_card(self, request: Any) -> dict[str, Any]:
        """Show one more card. If none is left, a person's action or an agent's is played first."""
        with self._turn(request, "card") as told:
            has_cards = len(self._frames) > 1
            if has_cards and request["action"] is not None:
                raise InputError("it is not your turn")
            self._advance(None if has_cards else self._step(request["action"]), True)
        return self.state() | told

    def record(self) -> str:
        return self.session.recorder.match().to_line() + "\n"
