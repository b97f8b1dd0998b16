"""The state of one game, as a record with named fields, and the codes stored in it.

A batch is an array of `GAME` records and a 2-D array of piles, a row per game. A pile holds the
discards from its start upwards and the stock from `stock_at` to its end. The two never meet,
since every discard came out of the stock.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Record: TypeAlias = Any  # One element of a structured array, inside compiled code.
Array: TypeAlias = NDArray[Any]

# An unsigned index has no wrap-around, so a loop over one can become a plain block write. Without
# it LLVM spends minutes on vector code that is slower.
unsigned = np.uint64
# Numba compiles a function once for each width of integer passed to it. Widening makes that once.
wide: Any = np.int64

MAX_PLAYERS = 4
SLOTS = 10
MAX_CARDS = 1000
ENDLESS_PILE = 512  # An endless deck's pile holds only stacked cards and the latest discards.
NOBODY = -1

# Cards. The numbers 1-10 are 0-9, so a number's code is its slot.
GARBAGE = 10
WILD = 11
CARD_KINDS = 12
NO_CARD = -1
NUMBER_BITS = (1 << SLOTS) - 1
WILD_BIT = 1 << WILD

# Actions. A set of them is a bit mask.
DRAW = 0
TAKE = 1
FIRST_SLOT = 2
ACTIONS = FIRST_SLOT + SLOTS
NO_ACTION, FORFEIT = -1, -2  # Orders that Python may give in place of an action.

# Phases. A step ends in one of the first three; the others occur within a step.
DRAWING, PLACING_WILD, OVER, HOLDING, ROUND_OVER = range(5)
RESTING_PHASES = 3

# Stages of an env's episode. READY: the caller is to act. STEPPING: opponents are answering its
# action. OPENING: they are playing up to its first action. ENDED: the result is out.
READY, STEPPING, OPENING, ENDED = range(4)

FINISH_NEVER, FINISH_ALWAYS, FINISH_EXCEPT_LAST_ROUND = range(3)
START_WINNER, START_AFTER_WINNER, START_ROTATE = range(3)

# Who plays a seat: a compiled bot, or Python. ASK_AGENT + k stands for Python's agent number k.
# Pickles hold these codes, so a new bot takes one below NOBODY.
RANDOM, DRAW_ONLY, GREEDY, NUMBERS_ONLY, COUNTER, ASK_ALWAYS, ASK_CHOICES, ASK_AGENT = range(8)

# Pools of unseen cards. The face-down cards share the stock's pool until a reshuffle.
STOCK_POOL, FACE_DOWN_POOL = range(2)

RULES = np.dtype(
    [
        ("players", np.int64),
        ("cards", np.int64),
        ("deck", np.int16, CARD_KINDS),
        ("sizes", np.int8, MAX_PLAYERS),
        ("wilds_finish", np.int8),
        ("wilds_bounce", np.bool_),
        ("opening_discard", np.bool_),
        ("next_starter", np.int8),
        ("last_turn", np.bool_),
        ("single_round", np.bool_),
        ("endless_deck", np.bool_),
    ],
    align=True,
)

# What an env or the arena adds to the rules. It outlives a match.
SEATING = np.dtype(
    [
        ("seed", np.uint64),
        ("matches", np.int64),  # Matches dealt from this seed so far.
        ("unpaid", np.float64, MAX_PLAYERS),  # Rewards not yet handed out.
        ("controllers", np.int8, MAX_PLAYERS),  # By seat, for this match.
        ("lineup", np.int8, MAX_PLAYERS),  # The learner's controller, then the other seats'.
        ("has_learner", np.bool_),
        ("learner", np.int8),  # The learner's seat in this match, or NOBODY.
        ("wanted_seat", np.int8),  # NOBODY: a random one in each match.
        ("pays_rounds", np.bool_),
        ("stage", np.int8),
        ("random_sizes", np.bool_),
        ("shows_recent", np.bool_),  # The env's caller gets "recent" observations.
        ("asks_forced", np.bool_),  # Python's agents are asked at forced steps too.
        ("rule_set", np.int16),  # This match's, by its place in the env's list.
        ("has_acted", np.uint8),  # With `remove_luck`: a bit for each seat, in this episode.
    ],
    align=True,
)

# By seat, how things stood when Python last chose its action. Only the seats that are shown
# "recent" observations, or that have an agent with a memory, are marked.
MARKS = np.dtype(
    [
        ("last_call", np.int32, MAX_PLAYERS),  # Which call of its agent that was, or 0.
        # The two pools. A number has at most 100 copies, and its narrow count keeps a game small.
        ("numbers", np.int8, (MAX_PLAYERS, 2, SLOTS)),
        ("others", np.int16, (MAX_PLAYERS, 2, CARD_KINDS - SLOTS)),
        # Bit masks of the seats that have acted since the deal, and since the stock was laid out.
        ("since_deal", np.int8),
        ("since_shuffle", np.int8),
    ],
    align=True,
)

GAME = np.dtype(
    [
        ("phase", np.int64),
        ("to_move", np.int64),
        ("hand", np.int64),
        ("top", np.int64),  # The top discard.
        ("discards", np.int64),
        ("stock_at", np.int64),
        ("shuffled_to", np.int64),  # The pile's order is settled below this index.
        ("shuffle_key", np.uint64),
        # Bit masks by seat: slots face down, slots with a wild, and the playable cards.
        ("face_down", np.int16, MAX_PLAYERS),
        ("wilds", np.int16, MAX_PLAYERS),
        ("accepts", np.int16, MAX_PLAYERS),
        ("sizes", np.int8, MAX_PLAYERS),
        ("starter", np.int8),
        ("finisher", np.int8),  # The first to finish this round.
        ("winner", np.int8),
        ("offender", np.int8),  # Who forfeited.
        ("tableaus", np.int8, (MAX_PLAYERS, SLOTS)),
        ("pools", np.int16, (2, CARD_KINDS)),
        ("reshuffles", np.int32),
        ("round", np.int32),
        ("turns", np.int32),
        ("steps", np.int32),
        ("bot_draws", np.int64),  # Random numbers that bots have used.
        ("match_key", np.uint64),
        ("rules", RULES),
        ("seating", SEATING),
        ("marks", MARKS),
    ],
    align=True,
)
