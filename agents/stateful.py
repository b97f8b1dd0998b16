"""The base class of agents that have a memory."""

import abc
from typing import Any

from garbage_env.errors import InputError
from garbage_env.kernel.layout import Array


class StatefulAgent(abc.ABC):
    """An agent with a memory. Subclass it, write `act`, and use an instance as any other agent.

    One instance plays many matches at once, so it keeps what it remembers by id.

    Attributes:
        observation: The kind that it is given wherever it sits, `"full"` or `"recent"`.
        skip_forced: Set it to False to be called at forced steps too, where one action is legal.
    """

    observation = "full"
    skip_forced = True

    @abc.abstractmethod
    def act(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Any:
        """Choose for a batch of seats. By default it is called only where there is a choice.

        Args:
            observations: `float32[N, 152]`.
            masks: `int8[N, 12]`, with a 1 for each legal action.
            ids: `int64[N]`. Each names one seat of one match in play. They are small enough to
                index an array, distinct within a call, and used again once a match is over.
            starts: `bool[N]`. True on an id's first call of a match: forget what that id held.

        Returns:
            N legal actions, as integers, or their probabilities as `float[N, 12]`.
        """

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if beside := getattr(super(), "__call__", None):  # noqa: B004 (as torch's Module has)
            return beside(*arguments, **keywords)
        raise InputError(
            f"{type(self).__name__} has a memory, so it cannot be called with rows alone; "
            "call its act(observations, masks, ids, starts)"
        )
