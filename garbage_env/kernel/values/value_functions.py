"""What any value function answers. Its type picks the code, when that is compiled."""

from typing import TypeAlias

from garbage_env.kernel.support.jit import by_first_argument
from garbage_env.kernel.values import afterstates, card_luck, lookahead, tabular
from garbage_env.kernel.values.lookahead import Lookahead
from garbage_env.kernel.values.neural import NeuralValueFunction
from garbage_env.kernel.values.tabular import TabularValueFunction

ValueFunction: TypeAlias = TabularValueFunction | NeuralValueFunction

TIE = 1e-13  # Values this close differ by rounding alone.

# action_chances(value_fn, game, action, out): fill in each seat's chance once the mover plays this
# legal action. Returns the standard error of the mover's.
action_chances = by_first_argument(
    {
        TabularValueFunction: tabular.action_chances,
        NeuralValueFunction: afterstates.action_chances,
        Lookahead: lookahead.action_chances,
    }
)

# add_luck(value_fn, game, drawing, cache, luck): add, by seat, what the card that was just drawn or
# turned is worth beyond the average of the cards that it could have been.
add_luck = by_first_argument(
    {TabularValueFunction: tabular.add_luck, NeuralValueFunction: card_luck.add_luck}
)

# regret_weight(value_fn, game, action): how many times the arena counts this choice's regret. For
# 0 it does not evaluate the choice.
regret_weight = by_first_argument(
    {TabularValueFunction: tabular.regret_weight, NeuralValueFunction: afterstates.regret_weight}
)
