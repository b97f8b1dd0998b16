"""The rule options, their presets, and how files and keywords combine them."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from garbage_env.errors import InputError, show, unknown
from garbage_env.inputs import checks, limits, parsers, reading
from garbage_env.kernel.layout import MAX_CARDS, MAX_PLAYERS, SLOTS

WILDS_FINISH = ("never", "always", "except_last_round")
NEXT_STARTER = ("winner", "after_winner", "rotate")
CHOICES = {"wilds_finish": WILDS_FINISH, "next_starter": NEXT_STARTER}  # In the kernel's order.
PRESETS = ("regal", "classic")


class OptionError(InputError):
    """One option does not fit the others. A form can show the error at that `option`."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option


@dataclass(frozen=True, repr=False)
class Rules:
    """One checked set of rule options, which cannot be changed. The defaults are the Regal edition.

    Rules are equal when their options are. Those from `Rules.preset("classic")` also remember that
    preset, which their `repr` and `preset_name` show. It matters only to `replace`.

    Args:
        players: 2 to 4.
        size: Slots at the start, 1 to 10. A list gives each seat its own, as a handicap.
        copies: Cards of each number in the deck. There must be more than players.
        garbage: Garbage cards in the deck.
        wilds: Wilds in the deck. The whole deck has at most 1,000 cards.
        wilds_finish: When a wild counts towards a finish: `"never"`, `"always"` or
            `"except_last_round"`.
        wilds_bounce: A number frees the wild in its slot. False needs `wilds_finish="always"`.
        opening_discard: The stock's top card opens the discards after each deal.
        next_starter: Who starts the next round: `"winner"`, `"after_winner"` or `"rotate"`.
        last_turn: After the first finish, everyone else has one turn.
        single_round: The first finish ends the match.
        endless_deck: Each card is sampled on its own, in the deck's proportions.
    """

    players: int = 2
    size: int | Sequence[int] = 10
    copies: int = 8
    garbage: int = 16
    wilds: int = 8
    wilds_finish: str = "never"
    wilds_bounce: bool = True
    opening_discard: bool = False
    next_starter: str = "winner"
    last_turn: bool = False
    single_round: bool = False
    endless_deck: bool = False

    def __post_init__(self) -> None:
        players = checks.integer("players", self.players, 2, MAX_PLAYERS)
        checked = {
            "players": players,
            "size": _checked_size(self.size, players),
            "copies": checks.integer("copies", self.copies, 1, MAX_CARDS),
            "garbage": checks.integer("garbage", self.garbage, 0, MAX_CARDS),
            "wilds": checks.integer("wilds", self.wilds, 0, MAX_CARDS),
            **{key: checks.choice(key, getattr(self, key), CHOICES[key]) for key in CHOICES},
            **{flag: checks.boolean(flag, getattr(self, flag)) for flag in FLAGS},
        }
        vars(self).update(checked)
        if self.copies <= players:
            raise OptionError(
                f"copies ({self.copies}) must be greater than players ({players}), "
                "or a match could stall",
                "players",
            )
        if self.cards > MAX_CARDS:
            raise InputError(
                f"the deck has {self.cards:,} cards; lower copies, garbage or wilds "
                f"to at most {MAX_CARDS:,} in all"
            )
        if not self.wilds_bounce and self.wilds_finish != "always":
            raise OptionError('wilds_bounce=false needs wilds_finish="always"', "wilds_bounce")

    @classmethod
    def preset(cls, name: str, **options: Any) -> "Rules":
        """The rules of a named edition.

        Args:
            name: `"regal"`, the defaults, or `"classic"`: ordinary cards, with one pack for two
                players and two for more.
            **options: Rule options that override the preset.
        """
        checks.choice("preset", name, PRESETS)
        _check_names(options)
        if name == "regal":
            return cls(**options)
        players = checks.integer("players", options.get("players", 2), 2, MAX_PLAYERS)
        packs = 1 if players == 2 else 2
        deck = {"copies": 4 * packs, "garbage": 8 * packs, "wilds": 4 * packs}
        rules = cls(**{**deck, "wilds_finish": "always", **options})
        # Kept beside the fields, so that the packs follow a later change of players.
        vars(rules)["_origin"] = (name, {key: getattr(rules, key) for key in options})
        return rules

    @property
    def preset_name(self) -> str | None:
        """`"classic"` if these rules came from that preset, which `replace` then follows."""
        return vars(self).get("_origin", (None,))[0]

    def __repr__(self) -> str:
        name, given = vars(self).get("_origin") or (None, dataclasses.asdict(self))
        options = [f"{key}={value!r}" for key, value in given.items()]
        maker = f"{type(self).__name__}{'.preset' if name else ''}"
        return f"{maker}({', '.join([repr(name), *options] if name else options)})"

    def replace(self, **options: Any) -> "Rules":
        """A copy with these options changed.

        Rules with a `preset_name` are made from that preset again, so the classic deck follows a
        change of `players`. Equal rules without one keep their deck. `Rules(**rules.to_dict())`
        and `dataclasses.replace` drop the preset.

        Args:
            **options: The options to change.
        """
        _check_names(options)
        name, given = vars(self).get("_origin") or ("regal", self.to_dict())
        return self.preset(name, **{**given, **options})

    def to_dict(self) -> dict[str, Any]:
        """Every option, as plain JSON data."""
        options = {key: getattr(self, key) for key in OPTIONS}
        return options | {"size": self.size if isinstance(self.size, int) else list(self.size)}

    @property
    def sizes(self) -> tuple[int, ...]:
        """The starting size of each seat."""
        return (self.size,) * self.players if isinstance(self.size, int) else tuple(self.size)

    @property
    def deck(self) -> tuple[int, ...]:
        """How many there are of the numbers 1-10, of garbage cards and of wilds."""
        return (*[self.copies] * SLOTS, self.garbage, self.wilds)

    @property
    def cards(self) -> int:
        """How many cards the deck has."""
        return sum(self.deck)


OPTIONS = tuple(field.name for field in dataclasses.fields(Rules))
FLAGS = tuple(field.name for field in dataclasses.fields(Rules) if field.type is bool)
RulesLike: TypeAlias = Rules | str | Mapping[str, Any] | None

PARSERS = {"preset": parsers.word} | {
    field.name: parsers.whole_or_list if field.name == "size" else parsers.BY_TYPE[field.type]
    for field in dataclasses.fields(Rules)
}


def _check_names(options: Mapping[str, Any]) -> None:
    for key in options:
        checks.choice("rule option", key, OPTIONS)


def _checked_size(size: Any, players: int) -> int | tuple[int, ...]:
    try:
        if not isinstance(size, list | tuple):
            return checks.integer("size", size, 1, SLOTS)
        if len(size) != players:
            raise InputError(
                f"size lists {len(size)} seats, but players is {players}; give one each"
            )
        return tuple(checks.integer("size", slots, 1, SLOTS) for slots in size)
    except InputError as error:
        raise OptionError(str(error), "size") from None


def resolve(rules: RulesLike = None, /, **options: Any) -> Rules:
    """Rules from a `Rules`, a preset's name or a mapping, with keywords that override them."""
    if isinstance(rules, Rules):
        return rules.replace(**options) if options else rules
    if rules is None or isinstance(rules, str):
        _check_names(options)
        return Rules.preset("regal" if rules is None else rules, **options)
    if not isinstance(rules, Mapping):
        hint = "; only an env takes a list of them" if isinstance(rules, list | tuple) else ""
        raise InputError(
            f"rules must be a Rules, a preset's name or a mapping, not {show(rules)}{hint}"
        )
    merged = {**rules, **options}
    preset = merged.pop("preset", "regal")
    _check_names(merged)
    return Rules.preset(preset, **merged)


def resolve_each(listed: Sequence[RulesLike], /, **options: Any) -> tuple[Rules, ...]:
    """`resolve` for a list of rule sets, which must have one number of players."""
    checks.integer("the number of rule sets", len(listed), 1, limits.RULE_SETS)
    resolved = []
    for place, rules in enumerate(listed):
        try:
            if isinstance(rules, list | tuple):
                raise InputError("it is a list too")
            resolved.append(resolve(rules, **options))
        except InputError as error:
            raise InputError(f"rules[{place}]: {error}") from None
    if len(counts := sorted({rules.players for rules in resolved})) > 1:
        raise InputError(f"the rule sets of a list must have one number of players, not {counts}")
    return tuple(resolved)


def differences(first: Rules, second: Rules) -> list[str]:
    """The options in which two rule sets differ, each as `name: first, not second`."""
    ours, theirs = ({**rules.to_dict(), "size": list(rules.sizes)} for rules in (first, second))
    if len({*first.sizes, *second.sizes}) == 1:  # Only the number of players can differ.
        del ours["size"]
    return [f"{key}: {ours[key]}, not {theirs[key]}" for key in ours if ours[key] != theirs[key]]


def typed_options(mapping: Any) -> dict[str, Any]:
    """Rule options as someone typed them, parsed. They may name a `preset`."""
    return parsers.values(parsers.named(mapping, "rules"), PARSERS, "rule option")


def load_options(name_or_file: reading.PathLike) -> dict[str, Any]:
    """The options that a preset's name or a rules file gives, as a mapping for `resolve`."""
    if parsers.name(name_or_file) in PRESETS:
        return {"preset": parsers.name(name_or_file)}
    file = reading.path(name_or_file)
    if not reading.looks_like_file(name_or_file):
        raise unknown("preset or rules file", str(name_or_file), PRESETS)
    top = reading.read_toml(file)
    try:
        top = parsers.named(top, "the file")
        mapping = parsers.named(top.pop("rules", {}), "rules")
        if both := sorted(top.keys() & mapping.keys()):
            raise InputError(f"{show(both[0])} is given twice; keep one")
        return typed_options(top | mapping)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
