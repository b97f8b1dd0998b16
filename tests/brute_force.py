"""Two more solvers of the endless deck, which share no code or reduction with the product's."""

import functools

from scipy import optimize

DOWN, WILD, FILLED = "DWF"


def put(tableau, index, mark):
    return tableau[:index] + mark + tableau[index + 1 :]


class BruteForce:
    """Value iteration over whole tableaus, with no symmetry. Values are seat 0's chances."""

    def __init__(self, rules):
        self.rules = rules
        cards = [*range(1, 11), "G", "W"]
        self.chances = {
            card: count / rules.cards for card, count in zip(cards, rules.deck, strict=True)
        }
        self.draws = {}
        # These never depend on a value that is still being iterated.
        for name in ("before_round", "finished", "playable", "place"):
            setattr(self, name, functools.cache(getattr(self, name)))

    def finished(self, tableau):
        option = self.rules.wilds_finish
        wilds_count = option == "always" or (option == "except_last_round" and len(tableau) > 1)
        return DOWN not in tableau and (wilds_count or WILD not in tableau)

    def playable(self, tableau, card):
        if card == "W":
            return DOWN in tableau
        open_marks = (DOWN, WILD) if self.rules.wilds_bounce else (DOWN,)
        return card != "G" and card <= len(tableau) and tableau[card - 1] in open_marks

    def before_round(self, sizes, starter):
        tableaus = DOWN * sizes[0], DOWN * sizes[1]
        if not self.rules.opening_discard:
            return self.turn(tableaus, starter, starter, None)
        return sum(
            chance * self.turn(tableaus, starter, starter, top)
            for top, chance in self.chances.items()
        )

    def after_round(self, tableaus, starter, finishers):
        sizes = tuple(len(tableau) - (seat in finishers) for seat, tableau in enumerate(tableaus))
        starters = {"winner": finishers[0], "after_winner": 1 - finishers[0], "rotate": 1 - starter}
        return self.before_round(sizes, starters[self.rules.next_starter])

    def turn(self, tableaus, starter, seat, top):
        options = [self.fresh(tableaus, starter, seat)]
        if top is not None and self.playable(tableaus[seat], top):
            options.append(self.holding(tableaus, starter, seat, top))
        return (min if seat else max)(options)

    def place(self, tableaus, starter, seat, index, mark):
        changed = tuple(
            put(one, index, mark) if owner == seat else one for owner, one in enumerate(tableaus)
        )
        if tableaus[seat][index] == WILD:
            return self.holding(changed, starter, seat, "W")
        return self.fresh(changed, starter, seat)

    def holding(self, tableaus, starter, seat, card):
        mine, other = tableaus[seat], 1 - seat
        in_last_turn = self.finished(tableaus[other])
        if self.finished(mine):
            if self.rules.single_round or len(mine) == 1:
                return float(seat == 0)
            if in_last_turn or not self.rules.last_turn:
                return self.after_round(
                    tableaus, starter, [other, seat] if in_last_turn else [seat]
                )
        elif card == "W" and DOWN in mine:
            slots = [index for index, mark in enumerate(mine) if mark == DOWN]
            return (min if seat else max)(
                self.place(tableaus, starter, seat, index, WILD) for index in slots
            )
        elif self.playable(mine, card):
            return self.place(tableaus, starter, seat, card - 1, FILLED)
        elif in_last_turn:
            return self.after_round(tableaus, starter, [other])
        return self.turn(tableaus, starter, other, card)

    def expected(self, tableaus, starter, seat):
        return sum(
            chance * self.holding(tableaus, starter, seat, card)
            for card, chance in self.chances.items()
        )

    def fresh(self, tableaus, starter, seat):
        """The value when `seat` is about to see a new card."""
        key = tableaus, starter, seat
        if key not in self.draws:
            if any(map(self.finished, tableaus)):
                self.draws[key] = self.expected(*key)
            else:
                both = [(tableaus, starter, mover) for mover in (0, 1)]
                self.draws.update(dict.fromkeys(both, 0.5))
                while True:
                    first, second, third = self.draws[key], *(self.sweep(key, both) for _ in "ab")
                    if abs(third - second) < 1e-14:
                        break
                    # Aitken's jump. Whatever it gives, only a fixed point ends the loop.
                    if bend := third - 2 * second + first:
                        self.draws[key] = third - (third - second) ** 2 / bend
        return self.draws[key]

    def sweep(self, key, both):
        for one in sorted(both, key=lambda one: one == key):
            self.draws[one] = self.expected(*one)
        return self.draws[key]


def full_round_where_wilds_finish():
    """The starter's chance in one round of ten slots at the default deck, and the states used.

    A state keeps each number's mark in both tableaus, so it tells a wild's slot from a face-down one.
    """
    chance, known = 1 / 13, {}

    @functools.cache
    def swapped(state):
        return tuple(sorted(marks[::-1] for marks in state))

    def marked(state, marks, mine):
        rest = list(state)
        rest.remove(marks)
        return tuple(sorted([*rest, mine + marks[1]]))

    @functools.cache
    def turning(state):
        return drawing(state) if any(marks[0] == DOWN for marks in state) else 1.0

    @functools.cache
    def with_wild(state):
        return max(turning(marked(state, marks, WILD)) for marks in set(state) if marks[0] == DOWN)

    def with_number(state, marks):
        return (turning if marks[0] == DOWN else with_wild)(marked(state, marks, FILLED))

    def value_given_reply(state):
        plays = with_wild(state) + sum(
            with_number(state, marks) for marks in state if marks[0] != FILLED
        )
        takes = [
            with_number(swapped(state), marks[::-1]) for marks in state if marks in ("FD", "FW")
        ]
        dead = 2 + state.count("FF")
        return lambda reply: (
            chance * (plays + sum(1 - max(reply, take) for take in takes) + dead * (1 - reply))
        )

    def drawing(state):
        if state not in known:
            mine, theirs = value_given_reply(state), value_given_reply(swapped(state))
            value = optimize.brentq(lambda guess: mine(theirs(guess)) - guess, 0, 1, xtol=1e-15)
            known[state], known[swapped(state)] = value, theirs(value)
        return known[state]

    return drawing(("DD",) * 10), len(known)
