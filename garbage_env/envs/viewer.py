"""Renders an env's game, with the account of its last step."""

from collections.abc import Sequence

from garbage_env import account
from garbage_env.account import Event, View
from garbage_env.game import Game
from garbage_env.kernel.layout import Array
from garbage_env.render import text

_EVENTS_SHOWN = 12


def frame(mode: str | None, view: View, events: Sequence[Event] = ()) -> str | Array | None:
    if mode == "rgb_array":
        from garbage_env.render import picture

        return picture.array(view, events[-1] if events else None)
    story = [text.sentence(event) for event in events[-_EVENTS_SHOWN:]]
    page = "\n".join([*story, ""] * bool(story) + [text.table(view), ""])
    if mode == "human":
        print(page)
    return page if mode == "ansi" else None


class Viewer:
    """Keeps the game as it was before a step, and works out the account only when asked."""

    def __init__(self, mode: str) -> None:
        self.mode = mode
        self._before: Game | None = None
        self._asked: list[int] = []

    def note(self, game: Game, before: Game | None, asked: list[int]) -> None:
        """A step led from `before` to `game`; `asked` has the actions that Python chose."""
        self._before, self._asked = before, asked
        if self.mode == "human":
            self.render(game)

    def render(self, game: Game) -> str | Array | None:
        events = []
        if self._before is not None and min(self._asked, default=0) >= 0:
            replayed = self._before.clone()
            for action in account.actions(replayed, iter(self._asked)):
                events += [
                    account.event(replayed, move) for move in account.moves(replayed, action)
                ]
        return frame(self.mode, account.view(game), events)
