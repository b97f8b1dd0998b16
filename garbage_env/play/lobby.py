"""The browser's live matches, as plain data. Nothing here returns a hidden card or a seed."""

import collections
import secrets
import threading
import time
from collections.abc import Mapping
from typing import Any

from garbage_env.agents import seats
from garbage_env.errors import AgentError, GarbageError, InputError
from garbage_env.game import events
from garbage_env.inputs import checks
from garbage_env.play import coach as coaching
from garbage_env.play import payloads
from garbage_env.play.session import Session
from garbage_env.play.uploads import UPLOAD_BYTES
from garbage_env.rules import PRESETS, Rules, resolve

OPEN_MATCHES = 200
IDLE_SECONDS = 1800  # When all places are taken, a match left this long gives way.
REQUEST_BYTES = 4096
_STEPS_WHEN_WATCHING = 4
_LOG_LINES = 30
HUMAN = "human"


class Refusal(GarbageError):
    """A request that is well formed but cannot be met, with its HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class _OpenMatch:
    def __init__(self, session: Session) -> None:
        self.session, self.lock = session, threading.Lock()
        self.version, self.touched = 0, time.monotonic()
        self.log: collections.deque[str] = collections.deque(session.caveats, maxlen=_LOG_LINES)

    def state(self) -> dict[str, Any]:
        session, coach = self.session, self.session.coach
        costs = coach.judge() if session.waits_for_human else {}
        return {
            "version": self.version,
            "names": session.names,
            "you": session.human,
            "view": payloads.view(events.view(session.game), session.names),
            "actions": [{"action": action, **cost._asdict()} for action, cost in costs.items()],
            "chances": coach.chances,
            "exact": coach.exact,
            "splits": payloads.splits(coach, session.names) if session.game.is_over else None,
            "log": list(self.log),
        }

    def note(self, step: coaching.Step) -> dict[str, Any]:
        told = payloads.step(step, self.session.names)
        self.version += 1
        self.log.extend(event["text"] for event in told["events"])
        return told


class Lobby:
    def __init__(self, agents: Mapping[str, seats.Player], house_rules: Mapping[str, Any]) -> None:
        self._agents = agents
        self._presets: dict[str, Mapping[str, Any]] = {"house": house_rules} if house_rules else {}
        self._presets |= {name: {"preset": name} for name in PRESETS}
        self._matches: dict[str, _OpenMatch] = {}
        self._lock = threading.Lock()
        self._agents_lock = threading.Lock()  # A user's agent may keep state.

    def options(self) -> dict[str, Any]:
        presets = {name: resolve(options).to_dict() for name, options in self._presets.items()}
        return {"agents": list(self._agents), "presets": presets, "upload_bytes": UPLOAD_BYTES}

    def _seat(self, request: Mapping[str, Any]) -> tuple[Rules, list[seats.Player | None]]:
        preset = checks.choice("preset", request.get("preset", "regal"), list(self._presets))
        names = checks.sequence("seats", request["seats"], 4)
        for name in names:
            checks.choice("agent", name, [HUMAN, *self._agents])
        if names.count(HUMAN) > 1:
            raise InputError("a table has room for one human")
        options = checks.fields("rules", request.get("rules", {}), [])
        rules = resolve({**self._presets[preset], **options, "players": len(names)})
        if "optimal" in names and rules.players > 2:
            raise InputError("optimal plays only at a table of two; pick expert")
        return rules, [self._agents.get(name) for name in names]

    def start(self, request: Any) -> dict[str, Any]:
        for key in checks.fields("the request", request, ["seats"]):
            checks.choice("request key", key, ("seats", "preset", "rules"))
        match = _OpenMatch(Session(*self._seat(request)))
        key = secrets.token_urlsafe(16)
        with self._lock:
            if len(self._matches) >= OPEN_MATCHES:
                self._make_room()
            self._matches[key] = match
        return match.state() | {"id": key}

    def _make_room(self) -> None:
        now = time.monotonic()
        for key, match in sorted(self._matches.items(), key=lambda item: item[1].touched):
            if match.session.game.is_over or now - match.touched > IDLE_SECONDS:
                del self._matches[key]
                return
        raise Refusal(429, f"the limit of {OPEN_MATCHES} open matches is reached; try again later")

    def _find(self, key: str) -> _OpenMatch:
        if (match := self._matches.get(key)) is None:
            raise Refusal(404, "that match is no longer open; start a new one")
        match.touched = time.monotonic()
        return match

    def state(self, key: str) -> dict[str, Any]:
        match = self._find(key)
        with match.lock:
            return match.state()

    def close(self, key: str) -> dict[str, Any]:
        with self._lock:
            self._matches.pop(key, None)
        return {}

    def move(self, key: str, request: Any) -> dict[str, Any]:
        """Play the human's action, or none, and then the agents. `version` must be the latest."""
        checks.fields("the request", request, ["version", "action"])
        match, steps = self._find(key), []
        with match.lock:
            session = match.session
            if checks.integer("version", request["version"], 0) != match.version:
                raise Refusal(409, "the match has moved on since this page last saw it")
            if session.waits_for_human:
                steps.append(match.note(session.play(request["action"])))
            elif request["action"] is not None or session.game.is_over:
                raise InputError("it is not your turn")
            try:
                while not (session.game.is_over or session.waits_for_human):
                    if session.human is None and len(steps) == _STEPS_WHEN_WATCHING:
                        break
                    with self._agents_lock:
                        steps.append(match.note(session.play_agent()))
            except AgentError as error:
                return match.state() | {"steps": steps, "error": str(error)}
            return match.state() | {"steps": steps}

    def record(self, key: str) -> str:
        match = self._find(key)
        with match.lock:
            return match.session.recorder.match().to_line() + "\n"
