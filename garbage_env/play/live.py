"""One of the browser's matches, as plain data. Nothing here returns a hidden card or a seed."""

import collections
import contextlib
import math
import threading
import time
from collections.abc import Mapping
from typing import Any

from garbage_env.errors import AgentError, InputError
from garbage_env.game import events
from garbage_env.inputs import checks
from garbage_env.play import coach as coaching
from garbage_env.play import payloads
from garbage_env.play.refusals import Refusal
from garbage_env.play.session import Session

_STEPS_WHEN_WATCHING = 4
_LOG_LINES = 30


class LiveMatch:
    """One request at a time may move. The others are answered meanwhile, from the last position."""

    def __init__(
        self, session: Session, labels: list[str], agent_locks: Mapping[int, threading.Lock]
    ) -> None:
        """`agent_locks` has those of the seats whose agents other tables share."""
        self.session, self.touched = session, time.monotonic()
        self._labels, self._agent_locks, self._moving = labels, agent_locks, threading.Lock()
        self._log = collections.deque(session.caveats, maxlen=_LOG_LINES)
        self._version, self._you = 0, next(iter(session.humans), None)
        self._paused, self._untold = False, (0, 0)  # A version, and cards that its page has held.
        # The position, the one before it and the step between them, which change as one.
        self._latest: tuple[Any, Any, Any] = self._position(), None, None

    def _position(self) -> dict[str, Any]:
        session, coach = self.session, self.session.coach
        costs = coach.judge() if session.waits_for_human else {}
        self._you = session.game.to_move if session.waits_for_human else self._you
        return {
            "version": self._version,
            "names": session.names,
            "labels": self._labels,
            "humans": session.humans,
            "you": self._you,
            "view": payloads.view(events.view(session.game), self._labels),
            "actions": [{"action": action, **cost._asdict()} for action, cost in costs.items()],
            "chances": coach.chances,
            "exact": coach.exact,
            **payloads.splits(coach, session.game.is_over),
            **payloads.rules(session.game.rules),
            "log": list(self._log),
        }

    def state(self) -> dict[str, Any]:
        (position, before, step), (version, untold), held = self._latest, self._untold, None
        if self._paused and untold and version == position["version"]:
            views = [before["view"], *(event["view"] for event in step["events"])]
            held = {key: before[key] for key in ("you", "chances")}
            held |= {"view": views[-untold - 1], "events": step["events"][-untold:]}
        return position | {"paused": self._paused, "held": held, "thinking": self._moving.locked()}

    def pause(self, request: Any) -> dict[str, Any]:
        """Stop or go on. A page that stops within a step says how many cards it has yet to show."""
        for key in checks.fields("the request", request, ["paused"]):
            checks.choice("request key", key, ("paused", "version", "untold"))
        paused, (position, _, step) = checks.boolean("paused", request["paused"]), self._latest
        version = checks.integer("version", request.get("version", position["version"]), 0)
        untold = checks.integer("untold", request.get("untold", 0), 0)
        if version == position["version"]:
            cards = len(step["events"]) if step else 0
            self._untold = version, checks.integer("untold", untold, 0, cards)
        self._paused = paused
        return self.state()

    def _note(self, step: coaching.Step) -> dict[str, Any]:
        told = payloads.step(step, self._labels)
        self._version += 1
        self._log.extend(event["text"] for event in told["events"])
        self._latest = self._position(), self._latest[0], told
        return told

    def _play(self, action: Any, most: float) -> dict[str, Any]:
        session, steps = self.session, []
        if session.waits_for_human:
            steps.append(self._note(session.play(action)))
        elif action is not None or session.game.is_over:
            raise InputError("it is not your turn")
        while len(steps) < most and not (session.game.is_over or session.waits_for_human):
            try:
                with self._agent_locks.get(session.game.to_move) or contextlib.nullcontext():
                    steps.append(self._note(session.play_agent()))
            except AgentError as error:
                return {"steps": steps, "error": str(error)}
        return {"steps": steps}

    def move(self, request: Any) -> dict[str, Any]:
        """Play a person's action, or none, and then the agents. `version` must be the latest."""
        checks.fields("the request", request, ["version", "action"])
        most = math.inf if self.session.humans else _STEPS_WHEN_WATCHING
        if "most_steps" in request:
            most = checks.integer("most_steps", request["most_steps"], 1, 100)
        if not self._moving.acquire(blocking=False):
            raise Refusal(409, "another page is making this move")
        try:
            if checks.integer("version", request["version"], 0) != self._version:
                raise Refusal(409, "the match has moved on since this page last saw it")
            if self._paused:
                raise Refusal(409, "the match is paused")
            played = self._play(request["action"], most)
        finally:
            self._moving.release()
        return self.state() | played

    def record(self) -> str:
        return self.session.recorder.match().to_line() + "\n"
