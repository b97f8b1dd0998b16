"""What the server offers, and the matches that are open there."""

import contextlib
import functools
import secrets
import threading
import time
from collections.abc import Mapping
from typing import Any

from garbage_env.agents.seats import Player
from garbage_env.errors import GarbageError, InputError, show
from garbage_env.play import explaining, names, payloads, setup
from garbage_env.play.hosting import Host
from garbage_env.play.live import LiveMatch
from garbage_env.play.refusals import Refusal
from garbage_env.play.saves import Saved, Saves
from garbage_env.play.session import Session
from garbage_env.play.uploads import UPLOAD_BYTES
from garbage_env.rules import PRESETS, resolve

OPEN_MATCHES = 200
IDLE_SECONDS = 1800  # When all places are taken, a match left this long goes from memory.
REQUEST_BYTES = 4096


class Lobby:
    def __init__(
        self,
        agents: Mapping[str, Player | Host],
        house_rules: Mapping[str, Any],
        saves: Saves | None = None,
    ) -> None:
        self._agents, self._labels = agents, names.shortened(agents)
        self._presets: dict[str, Mapping[str, Any]] = {"house": house_rules} if house_rules else {}
        self._presets |= {name: {"preset": name} for name in PRESETS}
        self._matches: dict[str, LiveMatch] = {}
        self._saves, self._lock, self._restoring = saves, threading.Lock(), threading.Lock()
        self._agent_locks = {  # All tables share an agent that runs in this process.
            name: threading.Lock() for name, agent in agents.items() if isinstance(agent, Player)
        }

    def options(self) -> dict[str, Any]:
        presets = {name: resolve(options) for name, options in self._presets.items()}
        return {
            "agents": list(self._agents),
            "presets": {name: rules.to_dict() for name, rules in presets.items()},
            "upload_bytes": UPLOAD_BYTES,
            "about_agents": {
                name: explaining.AGENTS.get(name, explaining.OWN_AGENT) for name in self._agents
            },
            "presets_in_words": {name: payloads.rules(rules) for name, rules in presets.items()},
            "about_presets": {name: explaining.PRESETS[name] for name in presets},
        }

    def preview(self, request: Any) -> dict[str, Any]:
        """The rules that `start` would deal, or its refusal."""
        return payloads.rules(setup.read(request, self._agents, self._presets).rules)

    def start(self, request: Any) -> dict[str, Any]:
        rules, seats, _ = setup.read(request, self._agents, self._presets)
        chosen = request.get("names", [None] * len(seats))
        saved = Saved(seats, chosen, rules.to_dict(), secrets.randbits(64))
        match = self._open(key := secrets.token_urlsafe(16), saved)
        if self._saves:
            self._saves.drop_old()
        match.save()
        return match.state() | {"id": key}

    def _open(self, key: str, saved: Saved) -> LiveMatch:
        for name in saved.seats:
            if name not in (names.HUMAN, *self._agents):
                raise InputError(f"it needs the agent {show(name)}; serve that again")
        request = {"seats": saved.seats, "names": saved.names, "rules": saved.rules}
        rules, seats, people = setup.read(request, self._agents, self._presets)
        agents = {name: self._agents[name] for name in {*seats} - {names.HUMAN}}

        def deal(loads: bool) -> Session:
            seated = {
                name: agent.placeholder if isinstance(agent, Host) and not loads else agent.seated()
                for name, agent in agents.items()
            }
            return Session(rules, [seated.get(name) for name in seats], saved.seed, people)

        locks = [self._agent_locks.get(name) or contextlib.nullcontext() for name in seats]
        save = functools.partial(self._saves.write, key) if self._saves else lambda _: False
        match = LiveMatch(deal, self._labels, locks, saved, save)
        with self._lock:
            if len(self._matches) >= OPEN_MATCHES:
                self._make_room()
            self._matches[key] = match
        return match

    def _make_room(self) -> None:
        now = time.monotonic()
        for key, match in sorted(self._matches.items(), key=lambda item: item[1].touched):
            if match.session.game.is_over or now - match.touched > IDLE_SECONDS:
                del self._matches[key]
                if self._saves and match.session.game.is_over:  # Or they could fill the disk.
                    self._saves.drop(key)
                return
        raise Refusal(429, f"the limit of {OPEN_MATCHES} open matches is reached; try again later")

    def _restore(self, key: str) -> LiveMatch:
        with self._restoring:
            try:
                if match := self._matches.get(key):
                    return match
                if saved := self._saves and self._saves.read(key):
                    return self._open(key, saved)
            except GarbageError as error:
                raise Refusal(409, f"the saved match cannot be opened: {error}") from None
        raise Refusal(404, "that match is no longer open; start a new one")

    def _find(self, key: str) -> LiveMatch:
        match = self._matches.get(key) or self._restore(key)
        match.touched = time.monotonic()
        return match

    def state(self, key: str) -> dict[str, Any]:
        return self._find(key).state()

    def move(self, key: str, request: Any) -> dict[str, Any]:
        return self._find(key).move(request)

    def next_card(self, key: str, request: Any) -> dict[str, Any]:
        return self._find(key).next_card(request)

    def pause(self, key: str, request: Any) -> dict[str, Any]:
        return self._find(key).pause(request)

    def record(self, key: str) -> str:
        return self._find(key).record()

    def close(self, key: str) -> dict[str, Any]:
        with self._restoring, self._lock:
            if match := self._matches.pop(key, None):
                match.close()
            if self._saves:
                self._saves.drop(key)
        return {}
