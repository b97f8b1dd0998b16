"""The passages that the envs' docstrings share, so that `help()` is whole for each of them."""

import inspect
import string
import textwrap
from typing import TypeVar

Env = TypeVar("Env", bound=type)

_PASSAGES = {
    "actions": """
        `Discrete(12)`: 0 draws (`DRAW`), 1 takes the discard (`TAKE`), and 2 to 11 put the wild
        in hand on slot 1 to 10 (`slot_action`). A mask is `int8[12]`, with a 1 for each legal one.
    """,
    "observation": """
        `float32[152]` in [0, 1]: all that is public, from the observer's seat. `views` names its
        parts.
    """,
    "rewards": """
        The winner gets +1 and each other player -1/(players-1). Other steps give 0, but for
        `remove_luck`.
    """,
    "start": """
        A new deal with seat 0 to move, unless the reset options `"deck"`, `"first"` or
        `"snapshot"` say otherwise. Reset plays on up to the first action that is yours to give.
    """,
    "end": """
        Terminated when a player wins the match, or forfeits it. If that happens within the reset,
        the first step is a draw that reports it.
    """,
    "rules": """
        rules: A `Rules`, a preset's name or a mapping of options. None gives the defaults.
            With a list of them, each match takes one at random.
    """,
    "learner": """
        opponent: An agent for the other seats, or a list with one for each, in seat order.
        seat: The learner's seat. None picks one for each match.
        fixed_opponent: Refuse to change the opponent later.
    """,
    "restrictions": """
        covers_others: Show the other seats' tableaus as at the deal, all face down.
        on_step: Called with the number of games before each step is played. If it raises, nothing
            is played.
    """,
    "keywords": """
        random_sizes: Start each seat of each match at a random size, from 1 to its `size`.
        observation: `"full"` has the counts of unseen cards. `"recent"` has in their place what was
            revealed since the seat last acted, so that counting needs a memory.
        reward: `"match"` pays at the end of the match, and `"round"` after each round.
        remove_luck: From 0 to 1: the share of each revealed card's luck that is subtracted from the
            rewards. They get less noisy, and no policy's V, Q or expected return changes.
        skip_forced: Play each step that has one legal action without asking.
        on_illegal: For an action that the mask forbids: `"forfeit"` ends the match with -1,
            `"first_legal"` plays the lowest legal action, and `"raise"` raises.
        render_mode: None, `"ansi"`, `"human"` or `"rgb_array"`.
    """,
    "batch": """
        workers: Threads, at most one per 2,048 games. They change no result.
        max_episode_steps: Truncate a match after this many of the learner's steps.
    """,
    "copy": """
        copy: False lets a step update the last step's arrays in place, and makes the observations
            read-only.
    """,
    "options": """
        **options: Rule options that override `rules`.
    """,
    "versions": """
        v0: The first version. A seed deals the same games in every release.
    """,
}


def described(env: Env) -> Env:
    """Fill in the class's docstring, where each `$passage` has an indented line to itself."""
    passages = {
        name: textwrap.indent(inspect.cleandoc(text), "    ").strip()
        for name, text in _PASSAGES.items()
    }
    env.__doc__ = string.Template(inspect.cleandoc(env.__doc__ or "")).substitute(passages)
    return env
