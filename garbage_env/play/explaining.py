"""The rules in force, the presets and the bots, in words that a child can follow."""

from garbage_env.rules import Rules

AGENTS = {
    "random": "Picks any move. The easiest to beat.",
    "draw_only": "Always draws, and never takes the discard. Easy.",
    "greedy": "Takes the discard whenever it fits. A fair match.",
    "numbers_only": "Takes numbers that fit, but never a wild.",
    "counter": "Takes what fits, and counts cards to place its wilds.",
    "optimal": "Perfect at an endless deck, but counts no cards. For two players only.",
    "lookahead": "Thinks about which card may come next. Strong.",
    "expert": "Counts every card. The strongest that we know.",
    "ppo": "Taught itself the game, from wins and losses alone. Strong.",
}
OWN_AGENT = "An agent of your own, from the command line."
PRESETS = {
    "regal": "The boxed game: a wild only holds a slot until its real number comes.",
    "classic": "With ordinary playing cards: a wild is as good as the real number.",
    "house": "The rules that this server was started with.",
}
_TO_FINISH = {
    "never": "To finish, every slot needs its real number: a wild does not count.",
    "always": "To finish, turn all your cards face up. Wilds count.",
    "except_last_round": (
        "To finish, turn all your cards face up. Wilds count, but with only one card you need "
        "a real 1."
    ),
}
_STARTER = {
    "winner": "The winner of a round starts the next.",
    "after_winner": "The player after the winner starts the next round.",
    "rotate": "Players take turns to start a round.",
}


def _wilds(rules: Rules) -> list[str]:
    if not rules.wilds:
        return ["To finish, turn all your cards face up."]
    later = (
        "When its real number comes, swap them and play the wild again."
        if rules.wilds_bounce
        else "It stays there, and you no longer need that number."
    )
    return [f"A wild fits any face-down slot. {later}", _TO_FINISH[rules.wilds_finish]]


def _ending(rules: Rules) -> list[str]:
    if rules.single_round or max(rules.sizes) == 1:
        return ["The first to finish wins the match."]
    last_turn = " Everyone else then has one last turn to finish too." if rules.last_turn else ""
    return [
        f"The first to finish wins the round.{last_turn} Whoever has finished gets one card fewer "
        "in the next round.",
        "Finish with just one card, and you win the match!",
    ]


def how_to_play(rules: Rules) -> list[str]:
    garbage = " Garbage never fits." if rules.garbage else ""
    return [
        "Your cards lie face down in numbered slots. Each slot wants its own number.",
        "On your turn, draw from the stock, or take the discard if it fits.",
        "Put the card in its slot, and pick up the card that lay there. Keep going while they fit.",
        f"A card that does not fit goes on the discards, and ends your turn.{garbage}",
        *_wilds(rules),
        *_ending(rules),
    ]


def rules_in_words(rules: Rules) -> list[str]:
    """A line for each option that matters at this table."""
    sizes = [rules.size] if isinstance(rules.size, int) else rules.sizes
    wilds = "1 wild" if rules.wilds == 1 else f"{rules.wilds} wilds"
    counts = f"{rules.copies} of each number, {rules.garbage} garbage, {wilds}"
    has_rounds = not rules.single_round and max(rules.sizes) > 1
    finish = {
        "never": "Wilds never count for a finish.",
        "always": "Wilds count for a finish.",
        "except_last_round": "Wilds count for a finish, but not on the last card.",
    }[rules.wilds_finish]
    bounce = "A number frees the wild in its slot." if rules.wilds_bounce else "Wilds stay put."
    last_turn = (
        "After a finish, everyone else gets a last turn."
        if has_rounds
        else "Nobody gets a last turn, because the first finish ends the match."
    )
    by_seat = ", seat by seat" if len(sizes) > 1 else ""
    lines = [
        f"Cards to start with{by_seat}: {', '.join(map(str, sizes))}.",
        f"{'An endless deck, mixed as' if rules.endless_deck else 'The deck:'} {counts}.",
        f"{finish} {bounce}" if rules.wilds else None,
        "A round starts with a discard." if rules.opening_discard else None,
        _STARTER[rules.next_starter] if has_rounds else "Just one round.",
        last_turn if rules.last_turn else None,
    ]
    return list(filter(None, lines))
