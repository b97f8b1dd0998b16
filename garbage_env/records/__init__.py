"""Records of matches, as JSON Lines.

A record lists the actions and the cards in the order they were revealed. It holds no seed, so it
replays whatever becomes of the random generator, and it holds no card that stayed hidden.
"""

from garbage_env.records.arrays import Transitions, load_arrays, load_pieces
from garbage_env.records.datasets import to_minari
from garbage_env.records.jsonl import Writer, read
from garbage_env.records.matches import Match, Recorder

__all__ = [
    "Match",
    "Recorder",
    "Transitions",
    "Writer",
    "load_arrays",
    "load_pieces",
    "read",
    "to_minari",
]
