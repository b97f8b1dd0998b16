"""A plain, slow Garbage, written from docs/rules.md. It shares no code with the kernel.

It makes no random choice itself: `shuffles` supplies each deal, reshuffle and endless card.
"""


class Oracle:
    def __init__(self, rules, shuffles):
        self.rules, self.shuffles = rules, shuffles
        self.sizes = list(rules.sizes)
        self.round, self.winner, self.round_winners = 0, None, []
        self.deal(starter=0)

    def deal(self, starter):
        self.round += 1
        self.stock = self.shuffles.deal()
        self.tableaus = [
            [{"card": self.stock.pop(0), "up": False} for _ in range(size)] for size in self.sizes
        ]
        self.discards = [self.stock.pop(0)] if self.rules.opening_discard else []
        self.starter = self.to_move = starter
        self.finishers, self.phase = [], "draw"

    def face_down(self):
        return [
            index + 1 for index, held in enumerate(self.tableaus[self.to_move]) if not held["up"]
        ]

    def is_playable(self, card):
        tableau = self.tableaus[self.to_move]
        if card == "W":
            return bool(self.face_down())
        if card == "G" or card > len(tableau):
            return False
        held = tableau[card - 1]
        return not held["up"] or (held["card"] == "W" and self.rules.wilds_bounce)

    def has_finished(self):
        tableau, option = self.tableaus[self.to_move], self.rules.wilds_finish
        if self.face_down():
            return False
        if option == "always" or (option == "except_last_round" and len(tableau) > 1):
            return True
        return all(held["card"] != "W" for held in tableau)

    def legal_actions(self):
        if self.phase == "wild":
            return [number + 1 for number in self.face_down()]
        if self.phase == "over":
            return []
        return [0, 1] if self.discards and self.is_playable(self.discards[-1]) else [0]

    def draw(self):
        if self.rules.endless_deck:
            return self.shuffles.endless_card()
        if not self.stock:
            self.stock, self.discards = (
                self.shuffles.reshuffle(self.discards[:-1]),
                self.discards[-1:],
            )
        return self.stock.pop(0)

    def swap(self, number, card):
        tableau = self.tableaus[self.to_move]
        picked, tableau[number - 1] = tableau[number - 1]["card"], {"card": card, "up": True}
        return picked

    def step(self, action):
        if action == 0:
            hand = self.draw()
        else:
            hand = self.discards.pop() if action == 1 else self.swap(action - 1, "W")
        while not self.has_finished() and self.is_playable(hand):
            if hand == "W":
                self.phase = "wild"
                return
            hand = self.swap(hand, hand)
        self.discards.append(hand)
        self.end_turn()

    def end_turn(self):
        self.phase = "draw"
        following = (self.to_move + 1) % self.rules.players
        if self.has_finished():
            self.finishers.append(self.to_move)
            if self.rules.single_round or self.sizes[self.to_move] == 1:
                self.winner, self.phase = self.to_move, "over"
                self.round_winners.append(self.finishers[0])
                return
        if self.finishers and (not self.rules.last_turn or following == self.finishers[0]):
            self.end_round()
        else:
            self.to_move = following

    def end_round(self):
        first = self.finishers[0]
        self.round_winners.append(first)
        for seat in self.finishers:
            self.sizes[seat] -= 1
        starters = {"winner": first, "after_winner": first + 1, "rotate": self.starter + 1}
        self.deal(starters[self.rules.next_starter] % self.rules.players)
