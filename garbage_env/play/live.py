"""One of the browser's matches, as plain data. Nothing here returns a hidden card or a seed.

The game moves by steps, and the table by cards. `shown` in the state is the table, which every page
draws as it is: a page must ask for each card, so a pause holds all of them at the same one.
"""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from garbage_env.errors import AgentError, InputError
from garbage_env.game import events
from garbage_env.inputs import checks
from garbage_env.play import coach as coaching
from garbage_env.play import names, payloads
from garbage_env.play.refusals import Refusal
from garbage_env.play.saves import Saved
from garbage_env.play.session import Session

_STEPS_WHEN_WATCHING = 4
_LOG_LINES = 60


class LiveMatch:
    """One request at a time may move. The others are answered meanwhile, from the last position."""

    def __init__(
        self,
        deal: Callable[[bool], Session],
        short_names: Mapping[str, str],
        agent_locks: Sequence[contextlib.AbstractContextManager[Any]],
        saved: Saved,
        save: Callable[[Saved], bool],
    ) -> None:
        """Deal a match, and bring it to where `saved` stands.

        `deal(True)` also loads its agents anew, for their first move and after a failure. Until
        then a match opens even if their code is broken. `agent_locks` are by seat.
        """
        self.session = session = deal(False)
        self.touched = time.monotonic()
        labels = names.distinct([short_names.get(name, name) for name in session.unnumbered_names])
        self._labels, self._agent_locks = labels, agent_locks
        self._deal, self._is_seated = deal, False
        self._moving, self._changing = threading.Lock(), threading.RLock()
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

    def save(self, **changes: Any) -> None:
        with self._changing:
            self._saved = self._saved._replace(**changes)
            self._is_saved = self._save(self._saved)

    def pause(self, request: Any) -> dict[str, Any]:
        for key in checks.fields("the request", request, ["paused"]):
            checks.choice("request key", key, ("paused",))
        self.save(paused=checks.boolean("paused", request["paused"]))
        return self.state()

    def close(self) -> None:
        """A move that is under way must not save the match again."""
        with self._changing:
            self._save = lambda _: False

    def _advance(self, step: coaching.Step | None, by_one_card: bool) -> Any:
        """Take in a step, and move the table on unless a pause has come meanwhile."""
        payload = step and payloads.step(step, self._labels)
        with self._changing:
            if payload:
                self._add_frames(payload)
                self._position = self._read_position()
            if not self._saved.paused:
                del self._frames[: 1 if by_one_card else -1]
            self.save(actions=tuple(self.session.actions), card=self._frames[0]["card"])
        return payload

    def _step(self, action: Any) -> coaching.Step:
        session = self.session
        if session.waits_for_human:
            return session.play(action)
        if action is not None or session.game.is_over:
            raise InputError("it is not your turn")
        if not self._is_seated:
            session = self._deal(True)
            for played in self.session.actions:
                with self._agent_locks[session.game.to_move]:
                    session.replay(played)
            self.session = session
        self._is_seated = False  # Unless the agent answers.
        with self._agent_locks[session.game.to_move]:
            step = session.play_agent()
        self._is_seated = True
        return step

    @contextlib.contextmanager
    def _turn(self, request: Any, key: str) -> Iterator[dict[str, Any]]:
        """Let in a request whose `key` is the latest. Yields where an agent's error will go."""
        checks.fields("the request", request, [key, "action"])
        number = checks.integer(key, request[key], 0)
        if not self._moving.acquire(blocking=False):
            raise Refusal(409, "another page is making this move")
        failure: dict[str, Any] = {}
        try:
            if number != (self._position if key == "version" else self._frames[0])[key]:
                raise Refusal(409, "the match has moved on since this page last saw it")
            if self._saved.paused:
                raise Refusal(409, "the match is paused")
            yield failure
        except AgentError as error:
            failure["error"] = str(error)
        finally:
            self._moving.release()

    def move(self, request: Any) -> dict[str, Any]:
        """Play a person's action, or none, and then the agents."""
        steps: list[Any] = []
        with self._turn(request, "version") as failure:
            most = math.inf if self.session.humans else _STEPS_WHEN_WATCHING
            if "most_steps" in request:
                most = checks.integer("most_steps", request["most_steps"], 1, 100)
            steps.append(self._advance(self._step(request["action"]), False))
            while len(steps) < most and self.session.waits_for_agent and not self._saved.paused:
                steps.append(self._advance(self._step(None), False))
        return self.state() | failure | {"steps": steps}

    def next_card(self, request: Any) -> dict[str, Any]:
        """Show one more card. If none is left, a person's action or an agent's is played first."""
        with self._turn(request, "card") as failure:
            has_cards = len(self._frames) > 1
            if has_cards and request["action"] is not None:
                raise InputError("it is not your turn")
            self._advance(None if has_cards else self._step(request["action"]), True)
        return self.state() | failure

    def record(self) -> str:
        return self.session.recorder.match().to_line() + "\n"
