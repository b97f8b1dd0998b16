"""Opens the pickles of earlier releases. Only this module knows their paths and layouts."""

import pickle
from typing import Any

from garbage_env.inputs import reading

_MODULES = {
    "garbage_env.agents.briefing": "garbage_env.agents.recurrent",
    "garbage_env.envs.memory": "garbage_env.envs.allocator",
    "garbage_env.game": "garbage_env.game.game",
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(_MODULES.get(module, module), name)


def load_pickle(path: reading.PathLike) -> Any:
    """Open a pickle of an env, a `Game` or `Rules` that an earlier release made.

    A pickle can run any code, so open only those that you trust.

    Args:
        path: The file.
    """
    with reading.path(path).open("rb") as stream:
        return _Unpickler(stream).load()
