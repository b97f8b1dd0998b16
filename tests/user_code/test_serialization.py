"""Users' code arrives in another process as it is now, or is refused."""

import functools
import os
import pickle
import sys

import cloudpickle
import pytest
from helpers import python
from user_files import WAYS, bot_in, write

from garbage_env import InputError
from garbage_env.user_code import serialization


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    earlier = set(sys.modules)
    yield
    for name in sys.modules.keys() - earlier:
        if name.partition(".")[0] in ("helper", "middle", "bot", "a", "knobs"):
            del sys.modules[name]


def forget(*names):
    for name in list(sys.modules):
        if name.partition(".")[0] in names:
            del sys.modules[name]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("has_played", [False, True])
@pytest.mark.slow
def test_it_travels_to_a_machine_without_its_files(tmp_path, way, has_played):
    bot = bot_in(tmp_path / "a", 1, *WAYS[way])
    if has_played:
        bot()
    packed = pickle.loads(pickle.dumps(serialization.pack(bot, "it", with_sources=True)))
    (tmp_path / "a").rename(tmp_path / "gone")
    forget("bot", "helper", "middle")
    with packed.open() as arrived:
        if way == "computed" and has_played:
            with pytest.raises(ImportError, match="could not be sent as it was"):
                arrived()
        else:
            assert arrived() == 1
    assert "helper" not in sys.modules and not cloudpickle.list_registry_pickle_by_value()


def late_import(tmp_path, module):
    write(tmp_path / "knobs.py", module)
    sys.path.insert(0, str(tmp_path))
    exec("def late():\n    import knobs\n    return knobs.VALUE", names := {})
    names["late"]()
    sys.modules["knobs"].VALUE = "as set"
    packed = serialization.pack(names["late"], "it")
    forget("knobs")
    return packed


def test_a_module_that_it_imports_late_keeps_what_was_set(tmp_path):
    with late_import(tmp_path, "VALUE = 'as written'").open() as arrived:
        assert arrived() == "as set"


def test_one_that_cannot_be_pickled_is_not_imported_afresh(tmp_path):
    packed = late_import(tmp_path, "import threading\nVALUE, LOCK = 0, threading.Lock()")
    with packed.open() as arrived, pytest.raises(ImportError, match="knobs was loaded where"):
        arrived()


def test_what_cannot_be_pickled_is_refused_by_name(tmp_path):
    bot = bot_in(tmp_path / "a", 1, "import threading\nlock = threading.Lock()\nbot = lambda: lock")
    with pytest.raises(InputError, match=r"the bot cannot be sent.*lock"):
        serialization.pack(bot, "the bot")


RATE = 1


@pytest.mark.slow
def test_a_fingerprint_follows_the_values_that_a_function_holds(monkeypatch):
    class Holder:
        def __init__(self, rate):
            self.rate = rate

        def __call__(self, task, seed):
            return self.rate, RATE

    def closure(rate):
        return lambda task, seed: (rate, RATE)

    for make in (Holder, closure, lambda rate: functools.partial(closure, [rate])):
        first, again, other = (serialization.fingerprint(make(rate)) for rate in (1, 1, 2))
        with monkeypatch.context() as patch:
            patch.setitem(globals(), "RATE", 2)
            assert first == again and len({first, other, serialization.fingerprint(make(1))}) == 3


def test_a_program_gets_the_same_fingerprint_each_time_and_after_a_move(tmp_path):
    code = """
from garbage_env.user_code import serialization
class Table:
    kinds = {"a", "b", "c", "d"}
def learn(task, seed):
    return Table(), task in {"x", "y", "z"}
print(serialization.fingerprint(learn))"""
    for seed in "12":
        write(tmp_path / seed / "script.py", code)
    run = "import os, runpy; runpy.run_path(os.path.abspath('script.py'), run_name='__main__')"
    first, second = (
        python(run, cwd=seed, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"
    )
    assert first == second
