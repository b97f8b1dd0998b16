"""Agents in users' own files: each runs with its own neighbours, here and when sent elsewhere."""

import copy
import pickle
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import pytest
from helpers import make, python

from garbage_env import AgentError, InputError, agents, arena
from garbage_env.agents import parcels, seats

HERE = "import os, sys\nhere = os.path.dirname(__file__)\n"
# Each bot answers with its helper's NAME. The second item is where that helper lies.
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
    "sets on it": ("import helper\ndef bot(*_):\n    helper.NAME += '!'\n    said = helper.name()[:-1]\n    helper.NAME = said\n    return said", "helper.py"),
}  # fmt: skip
UNPICKLES = "import pickle\nbot = lambda *_: pickle.loads(b'chelper\\nNAME\\n.')"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    yield
    for name in ("helper", "middle", "a", "a.bot", "b", "b.bot"):
        sys.modules.pop(name, None)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def bot_in(folder, code="from helper import name as bot", helper="helper.py", name=None):
    write(folder / "bot.py", code)
    write(folder / "middle.py", "def bot(*_):\n    import helper\n    return helper.NAME")
    write(
        folder / helper,
        f"NAME = {name or folder.name!r}\ndef name(*_):\n    return NAME\nclass Base: pass",
    )
    if helper.endswith("inner.py"):
        write(folder / "helper" / "__init__.py", "import helper\nfrom . import inner")
    return agents.make(f"{folder}/bot.py:bot")


def sent(*agents_here):
    players = parcels.for_travel([seats.Player("bot", agent) for agent in agents_here])
    return pickle.dumps(players)


@pytest.mark.parametrize(
    ("code", "helper"), [*WAYS.values(), (UNPICKLES, "helper.py")], ids=[*WAYS, "unpickles"]
)
def test_each_file_gets_its_own_neighbours_and_the_program_keeps_its_own(tmp_path, code, helper):
    path, finders = sys.path[:], sys.meta_path[:]
    a, b = (bot_in(tmp_path / name, code, helper) for name in "ab")
    assert [a(), b(), a(), b()] == list("abab")
    assert (sys.path, sys.meta_path, "helper" in sys.modules) == (path, finders, False)
    write(tmp_path / "helper.py", "NAME = 'program'")
    sys.path.insert(0, str(tmp_path))
    import helper as mine

    assert a() == "a" and sys.modules["helper"] is mine and mine.NAME == "program"
    if helper.startswith("lib"):
        with pytest.raises(InputError, match="this program has loaded another helper"):
            bot_in(tmp_path / "c", code, helper)
    else:
        assert bot_in(tmp_path / "c", code, helper)() == "c"


@pytest.mark.parametrize(("code", "helper"), WAYS.values(), ids=WAYS)
@pytest.mark.parametrize("has_played", [False, True])
def test_they_travel_with_their_neighbours(tmp_path, code, helper, has_played):
    bots = [bot_in(tmp_path / name, code, helper) for name in "ab"]
    for bot in bots if has_played else ():
        bot()
    content = sent(*bots)
    for name in "ab":
        (tmp_path / name).rename(tmp_path / f"gone-{name}")
    assert [player.agent() for player in pickle.loads(content)] == ["a", "b"]
    assert not cloudpickle.list_registry_pickle_by_value()


def test_in_another_process_and_behind_a_symlinked_standard_library(tmp_path):
    bots = [bot_in(tmp_path / str(n), *way) for n, way in enumerate(WAYS.values())]
    (tmp_path / "sent").write_bytes(sent(*bots))
    (tmp_path / "pickled").write_bytes(pickle.dumps(bots))
    (tmp_path / "linked").symlink_to(sysconfig.get_path("stdlib"))
    write(
        tmp_path / "timer.py", "import logging, sched\nbot = lambda *_: (logging, sched.scheduler)"
    )
    code = """
import pickle, sys
print(*(player.agent() for player in pickle.load(open("sent", "rb"))))
print(*(bot() for bot in pickle.load(open("pickled", "rb"))))
sys.path.insert(0, "linked")
import logging, sched
from garbage_env.agents import parcels, seats
(player,) = pickle.loads(pickle.dumps(parcels.for_travel([seats.player("timer.py:bot", None)])))
print("linked" in sched.__file__, player.agent() == (logging, sched.scheduler))"""
    names = " ".join(map(str, range(len(bots))))
    assert python(code).splitlines() == [names, names, "True True"]


def test_a_function_of_the_program_travels_with_what_it_has_set(tmp_path):
    write(tmp_path / "helper.py", "NAME = 'as written'")
    sys.path.insert(0, str(tmp_path))
    bot, names = bot_in(tmp_path / "a"), {}
    exec("def late():\n    import helper\n    return helper.NAME", names)
    late = names["late"]
    late(), vars(sys.modules["helper"]).update(NAME="as set")
    content = sent(lambda: (late(), bot()))
    (tmp_path / "helper.py").unlink(), sys.modules.pop("helper")
    assert pickle.loads(content)[0].agent() == ("as set", "a")


def test_what_cannot_travel_is_refused_by_name(tmp_path):
    bot = bot_in(tmp_path / "a", "import threading\nlock = threading.Lock()\nbot = lambda: lock")
    with pytest.raises(InputError, match=r"'bot' cannot be sent.*lock"):
        sent(bot)


def test_a_module_that_cannot_travel_as_it_is_now_is_not_imported_afresh(tmp_path):
    write(tmp_path / "a" / "held.py", "import threading\nlock = threading.Lock()")
    bot = bot_in(tmp_path / "a", "def bot():\n    import held\n    held.changed = True")
    sent(bot), bot()
    with pytest.raises(InputError, match=r"'bot' cannot be sent.*imports held.*lock"):
        sent(bot)


def test_in_the_arena(tmp_path):
    for folder, choice in (("a", "11 - masks[:, ::-1].argmax(1)"), ("b", "masks.argmax(1)")):
        write(tmp_path / folder / "helper.py", f"choose = lambda masks: {choice}")
        write(
            tmp_path / folder / "bot.py",
            "import helper\nbot = lambda seen, masks: helper.choose(masks)",
        )
    result = arena.play(["a/bot.py:bot", "b/bot.py:bot"], games=100, luck=False)
    assert result.agents[0].win_rate.mean > 0.85


def test_from_several_threads_within_each_other_and_through_a_method(tmp_path):
    a, b = (bot_in(tmp_path / name, *WAYS["late"]) for name in "ab")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda bot: bot(), [a, b] * 500)) == ["a", "b"] * 500
    code = "from garbage_env import agents\nfrom middle import bot as own\ninner = agents.make('a/bot.py:bot')\nbot = lambda: own() + inner() + own()\nbot.own = own"
    outer = bot_in(tmp_path / "c", code)
    assert (outer(), outer.own()) == ("cac", "c")


def test_modules_that_put_their_folder_on_the_path(tmp_path):
    for name in "ab":
        bot_in(tmp_path / name, *WAYS["own path"])
    assert [agents.make(f"{name}.bot:bot")() for name in "ab"] == ["a", "b"]


@pytest.mark.parametrize("on_the_path", [False, True])
def test_files_that_are_replaced_are_run_again(tmp_path, on_the_path):
    sys.path += [str(tmp_path / "a")] * on_the_path
    assert [bot_in(tmp_path / "a", name=name)() for name in "xy"] == ["x", "y"]


def test_a_neighbour_that_the_program_would_import_is_shared_with_it(tmp_path):
    sys.path.insert(0, str(tmp_path / "a"))
    bot = bot_in(tmp_path / "a")
    import helper

    helper.NAME = "changed"
    assert (bot(), bot_in(tmp_path / "b")()) == ("changed", "b")


@pytest.mark.parametrize("name", ["random", "numpy"])
def test_a_neighbour_with_a_librarys_name_is_refused_if_it_is_imported(tmp_path, name):
    write(tmp_path / "a" / f"{name}.py", "")
    assert bot_in(tmp_path / "a")() == "a"
    with pytest.raises(InputError, match=rf"both a library and .*{name}\.py; rename"):
        bot_in(tmp_path / "a", f"def bot():\n    import {name}")


def test_it_stands_for_the_object_and_copies_with_an_env(tmp_path):
    code = "import helper\nclass Bot(dict, helper.Base):\n    def __call__(self, seen, masks):\n        self['calls'] = self.get('calls', 0) + 1\n        return masks.argmax(1)\nbot = Bot(own=helper.Base())"
    bot = bot_in(tmp_path / "a", code)
    assert isinstance(bot, dict) and bot is agents.make("a/bot.py:bot")
    env = make(opponent=bot)
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        twin.reset(seed=0)
        for _ in range(20):
            twin.step(twin.action_masks().argmax())
        assert twin.opponent["calls"] and "calls" not in bot


def test_errors_give_the_file_and_line(tmp_path):
    write(tmp_path / "helper.py", "import json\n\ndef fail():\n    json.loads('')")
    write(tmp_path / "bot.py", "import helper\nbot = lambda seen, masks: helper.fail()")
    with pytest.raises(AgentError, match=r"JSONDecodeError.*\(in .*helper\.py, line 4\)"):
        arena.play(["bot.py:bot", "greedy"], games=2, luck=False)
    for text in ("\n1 / 0", "\ndef ("):
        write(tmp_path / "bot.py", text)
        with pytest.raises(InputError, match=r"Error.*\(in .*bot\.py, line 2\)"):
            agents.make("bot.py:bot")
    for spec in ("bot.py", "bot.py:"):
        with pytest.raises(InputError, match=r"as in bot\.py:my_agent"):
            agents.make(spec)


@pytest.mark.parametrize(
    ("code", "file"),
    [
        (HERE + "sys.path.insert(0, here + '/lib')\nimport data\nsys.path.pop(0)\nbot = lambda: data.V", "lib/data.py"),
        (HERE + "def bot():\n    sys.path.append(here + '/lib')\n    import data\n    return data.V", "lib/data.py"),
        (HERE + "exec(open(here + '/weights.txt').read())\nbot = lambda: V", "weights.txt"),
    ],
)  # fmt: skip
def test_so_are_those_whose_other_folders_or_data_have_changed(tmp_path, code, file):
    for value in (3, 44):
        write(tmp_path / "a" / file, f"V = {value}")
        bot = bot_in(tmp_path / "a", code)
        assert bot() == value and bot is agents.make("a/bot.py:bot")


def test_each_keeps_the_working_folder_that_it_chose(tmp_path):
    code = HERE + "os.chdir(here)\nbot = lambda: os.path.basename(os.getcwd())"
    a, b = (bot_in(tmp_path / name, code) for name in "ab")
    assert (a(), b(), a(), Path.cwd()) == ("a", "b", "a", tmp_path)


def test_a_linked_file(tmp_path):
    for name in ("a", "b", "template"):
        bot_in(tmp_path / name)
    for name in "ab":
        (tmp_path / name / "bot.py").unlink()
        (tmp_path / name / "bot.py").symlink_to("../template/bot.py")
    with pytest.raises(InputError, match="is a link, and imports helper, which could be"):
        agents.make("a/bot.py:bot")
    (tmp_path / "template" / "helper.py").unlink()
    assert [agents.make(f"{name}/bot.py:bot")() for name in "ab"] == ["a", "b"]
