"""Bots in folders of their own, which find a module `helper` in every way that people do."""

import sys

from garbage_env import agents
from garbage_env.agents import remote
from garbage_env.user_code import loader

HERE = "import os, sys\nhere = os.path.dirname(__file__)\n"
# Each bot answers with its helper's NAME, a number. The second item is where that helper lies.
WAYS = {
    "at the top": ("import helper\nbot = lambda *_: helper.NAME", "helper.py"),
    "from": ("from helper import name as bot", "helper.py"),
    "late": ("def bot(*_):\n    import helper\n    return helper.NAME", "helper.py"),
    "importlib": ("import importlib\nbot = lambda *_: importlib.import_module('helper').NAME", "helper.py"),
    "computed": ("bot = lambda *_: __import__('repleh'[::-1]).NAME", "helper.py"),
    "through another": ("from middle import bot", "helper.py"),
    "package": ("def bot(*_):\n    from helper.inner import NAME\n    return NAME", "helper/inner.py"),
    "plain folder": ("def bot(*_):\n    from helper.loose import NAME\n    return NAME", "helper/loose.py"),
    "own path": (HERE + "sys.path.insert(0, here)\nfrom helper import name as bot", "helper.py"),
    "another folder": (HERE + "sys.path.append(here + '/lib')\ndef bot(*_):\n    import helper\n    return helper.NAME", "lib/helper.py"),
    "in a thread": ("from concurrent.futures import ThreadPoolExecutor\nbot = lambda *_: ThreadPoolExecutor().submit(lambda: __import__('helper').NAME).result()", "helper.py"),
    "cached": ("import functools, helper\n@functools.cache\ndef name(n):\n    return name(n - 1) if n else helper.NAME\nbot = lambda *_: name(2)", "helper.py"),
    "object": ("import functools, helper\nclass Bot(helper.Base):\n    @functools.cached_property\n    def own(self):\n        return helper.NAME\n    def __call__(self, *_):\n        return self.own\nbot = Bot()", "helper.py"),
    "in a circle": ("import helper\nSTATE = []\ndef bot(*_):\n    STATE.append(helper.NAME)\n    import bot as own\n    return own.STATE.pop()", "helper.py"),
    "sets on it": ("import helper\ndef bot(*_):\n    helper.NAME += 9\n    said = helper.name() - 9\n    helper.NAME = said\n    return said", "helper.py"),
}  # fmt: skip
UNPICKLES = "import pickle\nbot = lambda *_: pickle.loads(b'chelper\\nNAME\\n.')"


def forget_agents():
    """Be as a new program is, with room for one folder of agents."""
    if imported := loader._imported:
        sys.path[:] = [entry for entry in sys.path if entry in imported.path_before]
        loader._imported = None
        for name, module in sys.modules.copy().items():
            file = getattr(module, "__dict__", {}).get("__file__")
            if file in imported.record.files() and str(imported.folder.parent) in file:
                del sys.modules[name]
    remote._BY_KEY.clear()
    remote._RECENT.clear()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_bot(folder, number, code="from helper import name as bot", helper="helper.py"):
    write(folder / "bot.py", code)
    write(folder / "middle.py", "def bot(*_):\n    import helper\n    return helper.NAME")
    write(folder / helper, f"NAME = {number}\ndef name(*_):\n    return NAME\nclass Base: pass")
    if helper.endswith("inner.py"):
        write(folder / "helper" / "__init__.py", "import helper\nfrom . import inner")
    return f"{folder}/bot.py:bot"


def bot_in(*arguments):
    return agents.make(write_bot(*arguments))
