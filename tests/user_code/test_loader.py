"""Agents in users' own files: the first folder is imported plainly, and others get a worker."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import forked, make, python
from user_files import HERE, UNPICKLES, WAYS, bot_in, forget_agents, write, write_bot

from garbage_env import AgentError, InputError, agents, arena
from garbage_env.agents.remote import Proxy


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    earlier = set(sys.modules)
    yield
    for name in sys.modules.keys() - earlier:
        if name.partition(".")[0] in ("helper", "middle", "bot", "a", "knobs"):
            del sys.modules[name]


@pytest.mark.parametrize(
    ("code", "helper"), [*WAYS.values(), (UNPICKLES, "helper.py")], ids=[*WAYS, "unpickles"]
)
def test_a_file_is_imported_under_its_own_name(tmp_path, code, helper):
    bot = bot_in(tmp_path / "a", 1, code, helper)
    assert bot() == 1 and bot is sys.modules["bot"].bot is agents.make("a/bot.py:bot")


@pytest.mark.parametrize("way", ["at the top", "late", "plain folder", "another folder"])
@pytest.mark.slow
def test_two_folders_never_share_a_helper(tmp_path, way):
    a = bot_in(tmp_path / "a", 1, *WAYS[way])
    assert a() == 1
    b = bot_in(tmp_path / "b", 2, *WAYS[way])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda bot: bot(), [a, b] * 50)) == [1, 2] * 50
    assert b is agents.make("b/bot.py:bot")


def test_the_program_keeps_its_own_helper(tmp_path):
    write(tmp_path / "helper.py", "NAME = 0")
    sys.path.insert(0, str(tmp_path))
    assert bot_in(tmp_path / "a", 1)() == 1
    import helper

    assert helper.NAME == 0


def test_modules_that_put_their_folder_on_the_path(tmp_path):
    for number, name in enumerate("ab"):
        write_bot(tmp_path / name, number, *WAYS["own path"])
    assert [agents.make(f"{name}.bot:bot")() for name in "ab"] == [0, 1]


def test_a_helper_that_the_program_would_import_is_shared_with_it(tmp_path):
    sys.path.insert(0, str(tmp_path / "a"))
    bot = bot_in(tmp_path / "a", 1)
    import helper

    helper.NAME = 2
    assert bot() == 2


def test_in_the_arena(tmp_path):
    for folder, choice in (("a", "11 - masks[:, ::-1].argmax(1)"), ("b", "masks.argmax(1)")):
        write(tmp_path / folder / "helper.py", f"choose = lambda masks: {choice}")
        write(
            tmp_path / folder / "bot.py",
            "import helper\nbot = lambda seen, masks: helper.choose(masks)",
        )
    result = arena.play(["a/bot.py:bot", "b/bot.py:bot"], games=100, luck=False)
    assert result.agents[0].win_rate.mean > 0.85


@pytest.mark.slow
def test_a_bot_with_a_numba_cache_still_imports_afterwards(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    write(
        tmp_path / "bot.py",
        "import numba\n@numba.njit(cache=True)\ndef one(): return 1\nbot = lambda: one()",
    )
    assert agents.make("bot.py:bot")() == 1
    assert python("import bot; print(bot.bot(), len(bot.one.stats.cache_hits))") == "1 1\n"


@pytest.mark.parametrize(
    ("code", "file"),
    [
        ("from helper import NAME\nbot = lambda: NAME", "helper.py"),
        (HERE + "def bot():\n    sys.path.append(here + '/lib')\n    import data\n    return data.NAME", "lib/data.py"),
        (HERE + "exec(open(here + '/weig' + 'hts.txt').read())\nbot = lambda: NAME", "weights.txt"),
    ],
)  # fmt: skip
@pytest.mark.slow
def test_a_change_to_a_module_or_its_data_gives_the_new_code(tmp_path, code, file):
    write(tmp_path / "a" / "bot.py", code)
    for value in (3, 4, 5) if file == "helper.py" else (3, 44):
        write(tmp_path / "a" / file, f"NAME = {value}")
        bot = agents.make("a/bot.py:bot")
        assert bot() == value and bot is agents.make("a/bot.py:bot")


def test_a_file_that_the_program_imported_before_an_edit(tmp_path):
    write(tmp_path / "bot.py", "bot = lambda: 1")
    sys.path.insert(0, str(tmp_path))
    import bot

    write(tmp_path / "bot.py", "bot = lambda: 22")
    assert (bot.bot(), agents.make("bot.py:bot")()) == (1, 22)


def test_a_file_with_a_librarys_name_shadows_nothing_here(tmp_path):
    write(tmp_path / "a" / "random.py", "import random\nbot = lambda: random.randint(7, 7)")
    path = list(sys.path)
    assert agents.make("a/random.py:bot")() == 7 and sys.path == path


def test_each_keeps_the_working_folder_that_it_chose(tmp_path):
    code = HERE + "os.chdir(here)\nbot = lambda: int(os.getcwd() == here)"
    assert (bot_in(tmp_path / "a", 1, code)(), Path.cwd()) == (1, tmp_path)


def test_a_linked_file_has_the_modules_beside_the_link(tmp_path):
    for number, name in enumerate(("a", "b", "template")):
        write_bot(tmp_path / name, number)
    for name in "ab":
        (tmp_path / name / "bot.py").unlink()
        (tmp_path / name / "bot.py").symlink_to("../template/bot.py")
    assert [agents.make(f"{name}/bot.py:bot")() for name in "ab"] == [0, 1]


COUNTS = """
from garbage_env.agents import StatefulAgent
class Counts(StatefulAgent):
    calls, observation = 0, "recent"
    def act(self, observations, masks, ids, starts):
        self.calls += 1
        return self.calls if masks is None else masks.argmax(1)
bot = Counts()
"""


@pytest.mark.parametrize("in_a_worker", [False, True])
@pytest.mark.slow
def test_an_env_copies_its_opponent_as_it_is(tmp_path, in_a_worker):
    if in_a_worker:
        bot_in(tmp_path / "a", 1)
    env = make(opponent=(bot := bot_in(tmp_path / "b", 2, COUNTS)))
    assert isinstance(bot, Proxy) == in_a_worker and bot.observation == "recent"
    env.reset(seed=0)
    for _ in range(20):
        env.step(env.action_masks().argmax())
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    calls = [one.opponent.act(*[None] * 4) for one in (env, *twins)]
    assert calls[0] > 1 and calls == calls[:1] * 3


@pytest.mark.slow
def test_a_fork_never_shares_a_worker(tmp_path):
    bot_in(tmp_path / "a", 1)
    bot = bot_in(tmp_path / "b", 2, COUNTS)

    def next_call(expected):
        assert bot.act(*[None] * 4) == expected

    for expected in (1, 2):  # Each fork gets a copy of the agent as it is.
        (child := forked(next_call, expected)).join()
        assert child.exitcode == 0
        next_call(expected)


def test_a_pickled_env_finds_its_opponents_file_and_never_another(tmp_path):
    code = "import helper\ndef bot(*_): return helper.NAME"
    content = pickle.dumps(make(opponent=write_bot(tmp_path / "a", 1, code)))
    forget_agents()
    assert pickle.loads(content)._setup.opponents[0].agent() == 1
    forget_agents()
    bot_in(tmp_path / "b", 2, code)
    with pytest.raises(InputError, match=r"an agent from .*a, whose modules could clash"):
        pickle.loads(content)


def test_a_worker_has_what_the_program_has_added_to_its_path(tmp_path):
    bot_in(tmp_path / "a", 1)
    write(tmp_path / "lib" / "second.py", "bot = lambda: 2")
    sys.path.append(str(tmp_path / "lib"))
    assert agents.make("second:bot")() == 2


@pytest.mark.slow
def test_an_agent_in_a_worker_fails_as_one_here_does(tmp_path):
    bot_in(tmp_path / "a", 1)
    write(
        tmp_path / "b" / "bot.py",
        "import os\nraises = lambda *_: 1 / 0\njunk = lambda *_: {}\nexits = lambda *_: os._exit(3)",
    )
    for name, words in (
        ("raises", r"bot\.py, line 2\); position"),
        ("junk", "returned {}"),
        ("exits", "code 3"),
    ):
        with pytest.raises(AgentError, match=words):
            arena.play([f"b/bot.py:{name}", "greedy"], games=2, luck=False)
    with pytest.raises(InputError, match="did you mean 'junk'"):
        agents.make("b/bot.py:junky")


@pytest.mark.slow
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
