"""Shows a recorded match: card by card in the terminal, or as a GIF."""

from collections.abc import Iterator
from typing import Any

from garbage_env import notices
from garbage_env.errors import InputError
from garbage_env.game import events
from garbage_env.game.events import Event
from garbage_env.inputs import reading
from garbage_env.output import files
from garbage_env.play import coach as coaching
from garbage_env.play.names import in_review, labels
from garbage_env.play.terminal import ask, say, shown
from garbage_env.records.matches import Match, Replay
from garbage_env.render import text

_MOST_FRAMES = 3000
_PROMPT = "Enter: next card, (m)istake, (r)ound, (e)nd, (q)uit> "


def _events(
    replay: Replay, coach: coaching.Coach, only_round: int | None
) -> Iterator[tuple[int, Event, str]]:
    """Each event, with its step's number and the mistake that set it off, if any."""
    for number, step in enumerate(coaching.review(replay, coach), 1):
        chosen = next(event for event in step.events if event.kind != "reshuffle")
        for event in step.events:
            if only_round in (None, event.view.round):
                yield number, event, (event is chosen and step.mistake) or ""
    if only_round is not None and only_round > (last := events.view(replay.game).round):
        raise InputError(f"there is no round {only_round}; this match has {last}")


def step_through(match: Match, pauses: bool, only_round: int | None = None) -> bool:
    """Print the match. False if the viewer quit."""
    replay, names = Replay(match), shown(in_review(match.agents))
    coach, wanted = coaching.Coach(replay.game), ""
    if only_round in (None, 1):
        say(f"{text.scene(events.view(replay.game), names)}\n")
    for number, event, mistake in _events(replay, coach, only_round):
        remark = f" {mistake} Step {number}." if mistake else ""
        say(f"  {text.sentence(event, names)}{remark}")
        reached = {"m": bool(mistake), "r": event.kind == "finish", "e": False}.get(wanted, True)
        if (pauses and reached) or event.kind == "finish":
            say(f"\n{text.scene(event.view, names)}\n")
        if pauses and reached and (wanted := ask(_PROMPT)[:1]) == "q":
            return False
    say("\n".join(coach.verdict(names)))
    return True


@notices.waiting("drawing the frames")
def save_gif(match: Match, file: reading.PathLike, only_round: int | None = None) -> None:
    from garbage_env.render import picture

    replay, names = Replay(match), shown(labels(match.agents))

    def frames() -> Iterator[tuple[Any, int]]:
        if only_round in (None, 1):
            yield picture.image(events.view(replay.game), None, names), 1000
        match_events = _events(replay, coaching.Coach(replay.game), only_round)
        for count, (_, event, mistake) in enumerate(match_events):
            if count == _MOST_FRAMES:
                raise InputError(
                    f"that is over the limit of {_MOST_FRAMES:,} frames; pick a --round"
                )
            wait = 2000 if mistake or event.kind == "finish" else 600
            yield picture.image(event.view, event, names, mistake), wait

    files.write(file, picture.gif(frames()))
