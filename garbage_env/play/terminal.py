"""People and agents at one table, in the terminal."""

import time
from collections.abc import Sequence

from garbage_env.errors import printable, show
from garbage_env.game import cards, events
from garbage_env.kernel.layout import DRAW, FIRST_SLOT, SLOTS, TAKE
from garbage_env.play import explaining
from garbage_env.play.coach import Step, is_certain, percent, points
from garbage_env.play.session import Session
from garbage_env.render import text

HELP = (
    "Type d to draw, t to take, or a wild's slot. h: hint. r: rules. "
    "a: play forced moves for me. q: quit."
)
_WORDS = {"d": DRAW, "draw": DRAW, "t": TAKE, "take": TAKE} | {
    str(slot + 1): FIRST_SLOT + slot for slot in range(SLOTS)
}


def say(lines: str) -> None:
    print("\n".join(map(printable, lines.split("\n"))), flush=True)


def shown(names: Sequence[str]) -> list[str]:
    return [printable(name) for name in names]


def ask(prompt: str) -> str:
    """A typed line in lower case. The end of input reads as "q"."""
    try:
        return input(prompt).strip().lower()
    except UnicodeDecodeError:
        return "?"
    except EOFError:
        print()
        return "q"


def _question(legal: list[int]) -> str:
    if legal[0] >= FIRST_SLOT:
        return f"Slot for your wild ({', '.join(str(action - FIRST_SLOT + 1) for action in legal)})"
    return "(d)raw or (t)ake" if TAKE in legal else "(d)raw"


class Dialogue:
    def __init__(self, session: Session, auto: bool, pause: float) -> None:
        self._session, self._auto, self._pause = session, auto, pause
        self._names = shown(session.names)

    def _show_scene(self) -> None:
        view = events.view(self._session.game)
        say(f"\n{text.scene(view, self._names)}\n")
        if reminder := text.reminder(view, view.to_move, self._names):
            say(reminder)

    def _hint(self) -> None:
        coach, seat = self._session.coach, self._session.game.to_move
        chance = coach.chances[seat]
        hedge = "" if is_certain(chance) else coach.hedge
        say(f"Your chance of winning the match is {hedge}{percent(chance)}, with best play.")
        for action, (cost, is_mistake) in coach.judge().items():
            advice = f"{'costs' if is_mistake else 'unclear, may cost'} {points(cost)}"
            say(f"  {cards.action_name(action)}: {advice if cost else 'best'}")

    def _choose(self) -> int | None:
        """The human's action, or None to leave."""
        legal = self._session.game.legal_actions()
        forced, is_shared = len(legal) == 1, len(self._session.humans) > 1
        who = f"{self._names[self._session.game.to_move]}: " if is_shared else ""
        if not (forced and self._auto):
            self._show_scene()
        while not (forced and self._auto):
            typed = ask(f"{who}{_question(legal)}{' [Enter]' if forced else ''}> ")
            if typed in ("q", "quit", "exit"):
                return None
            if _WORDS.get(typed) in legal:
                return _WORDS[typed]
            if forced and not typed:
                break
            if typed in ("h", "hint"):
                self._hint()
            elif typed in ("r", "rules"):
                rules = self._session.game.rules
                say("\n".join([*explaining.how_to_play(rules), *explaining.rules_in_words(rules)]))
            elif typed in ("a", "auto"):
                self._auto = not self._auto
                say(f"Forced moves are {'played for you' if self._auto else 'yours to make'}.")
            else:
                say(f"{show(typed)} is not a move here. {HELP}")
        return legal[0]

    def _tell(self, step: Step) -> None:
        for event in step.events:
            say(f"  {text.sentence(event, self._names)}")
            time.sleep(self._pause)

    def play(self) -> bool:
        """Play until the match ends (True) or someone leaves."""
        session = self._session
        say("\n".join([HELP, *session.caveats]))
        while not session.game.is_over:
            if not session.waits_for_human:
                self._tell(session.play_agent())
            elif (action := self._choose()) is not None:
                self._tell(session.play(action))
            else:
                say("Goodbye.")
                return False
        self._show_scene()
        say("\n".join(session.coach.verdict(self._names)))
        return True
