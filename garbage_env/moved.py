"""Keeps the module paths of earlier releases importable, for their programs and their pickles.

An old path gives the very module that has taken its place. Paths here leave out `garbage_env.`.
"""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import wrapt

MODULES = {
    "account": "game.events",
    "bare_values": "inputs.lenient_toml",
    "kernel.account": "kernel.entries.events",
    "kernel.duel": "kernel.values.two_players",
    "kernel.lanes": "kernel.support.simd",
    "kernel.pairs": "kernel.values.positions",
    "kernel.race": "kernel.values.more_players",
    "kernel.streams": "kernel.support.rng",
    "kernel.table": "kernel.engine.seating",
    "records.streams": "records.jsonl",
    "solver.guides": "guides.by_rules",
    "solver.match_solver": "guides.match_solver",
    "solver.tables": "guides.match_solver",
    "tabular": "output.tables",
} | {
    f"{old}{name}": f"{old}{folder}.{name}"
    for old, folder, names in [  # These kept their names, in a new folder.
        ("", "game", "cards observations snapshots state"),
        ("", "inputs", "checks limits reading"),
        ("", "output", "charts files progress_bars"),
        ("", "parallel", "cluster threads"),
        ("kernel.", "engine", "bots deck moves observation turns"),
        ("kernel.", "entries", "answers batch matches single"),
        ("kernel.", "support", "bits jit"),
        ("kernel.", "values", "grading lookahead race_curves solving"),
    ]
    for name in names.split()
}

# By today's module: names that have left it, and their `module` or `module:new_name`.
NAMES = {
    "agents.network": {"ARCHITECTURES input_sizes slot_inputs": "agents.network_inputs"},
    "arena.ratings": {"ELO_PER_LOG_ODDS": "arena.elo"},
    "arena.results": {"Tally": "arena.tallies"},
    "envs.batch": {"seeds_from": "envs.seeds:spread"},
    "game": {"Game": "game.game"},
    "game.state": {"rules_in": "game.observations"},
    "inputs.reading": {
        "Parser assignments flag name named number text texts": "inputs.parsers",
        "values whole whole_or_list wholes word": "inputs.parsers",
    },
    "kernel.entries.answers": {"legal_in": "kernel.engine.observation:read_mask"},
    "kernel.entries.batch": {"READY STEPPING OPENING": "kernel.layout"},
    "kernel.layout": {"TABLE": "kernel.layout:SEATING"},
    "kernel.support.simd": {"write_actions write_slots": "kernel.support.bits"},
    "kernel.values": {"Guide TIE action_value add_luck holding": "kernel.values.lookup"},
    "kernel.values.grading": {
        "action_values": "kernel.values.grading:weigh_observed",
        "add_luck": "kernel.values.lookup",
    },
    "kernel.values.more_players": {"add_luck": "kernel.values.card_luck"},
    "play.coach": {"distinct": "play.names"},
    "play.lobby": {
        "HUMAN": "play.names",
        "REVIEWED_STEPS review": "play.uploads",
    },
    "play.terminal": {"Table": "play.terminal:Dialogue"},
    "render.text": {"table": "render.text:scene"},
    "train.history": {"TENSORBOARD": "train.event_log:FOLDER"},
    "train.policy": {"GarbagePolicy": "train.policy:SlotPolicy"},
    "train.runs": {"interquartile_mean table": "train.reports", "compare": "train.comparing"},
    "train.settings": {
        "from_table": "train.settings:from_mapping",
        "Settings": "train.algorithm_settings:PPOSettings",
    },
}


class _Importer:
    """Finds and loads the old paths."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top, _, old = name.partition(".")
        if top != __package__ or old not in MODULES:
            return None
        return importlib.util.spec_from_loader(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, stand_in: ModuleType) -> None:
        # An import gives whatever it finds here afterwards.
        sys.modules[stand_in.__name__] = _module(MODULES[stand_in.__name__.partition(".")[2]])


def _module(path: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{path}")


def attribute(module: str, name: str) -> Any:
    """What `name` has become, where the module with this full name no longer has it."""
    path = module.partition(".")[2]
    if (old := f"{path}.{name}".lstrip(".")) in MODULES:
        return _module(MODULES[old])
    if name == "__all__" and path in NAMES:  # For `import *`.
        own = [one for one in vars(sys.modules[module]) if not one.startswith("_")]
        return own + " ".join(NAMES[path]).split()
    for names, new in NAMES.get(path, {}).items():
        if name in names.split():
            home, _, new_name = new.partition(":")
            return getattr(_module(home), new_name or name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _answer_for_old_names(module: ModuleType) -> None:
    vars(module)["__getattr__"] = lambda name: attribute(module.__name__, name)


def install() -> None:
    """Make the old paths and names work in this process."""
    sys.meta_path.insert(0, _Importer())  # Before any old file that a stale build has left.
    for path in {*NAMES, *(old.rpartition(".")[0] for old in MODULES)} - {""}:
        wrapt.register_post_import_hook(_answer_for_old_names, f"{__package__}.{path}")
