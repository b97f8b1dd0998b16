import argparse
import sys
from collections.abc import Callable, Iterator
from typing import Any

from garbage_env import notices
from garbage_env.cli import arguments
from garbage_env.errors import InputError, printable
from garbage_env.inputs import parsers, reading
from garbage_env.output import progress_bars

_LISTED = 10  # Bad lines, in the last message.


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument("file", metavar="FILE", help="a record: JSON Lines, a match a line")
    parser.add_switch("--check", "only verify every match against the rules")
    parser.add_value("--match", parsers.whole, "only this match, counted from 1")
    parser.add_value("--round", parsers.whole, "only this round")
    parser.add_argument("--gif", metavar="FILE", help="save an animation (of match 1 by default)")
    parser.add_switch("--no-pause", "print it all, as when the output is no terminal")


def _matches(
    file: str, only: int | None, skip: Callable[[int, InputError], None] = lambda *_: None
) -> Iterator[tuple[int, Any]]:
    """The good matches, with their numbers. `skip` hears of each bad one, and the end raises."""
    from garbage_env.records import jsonl, lines

    number, bad_lines, first_error = 0, [], None
    for number, (line_number, line) in enumerate(lines.read(file), 1):
        if only == number:
            yield number, jsonl.parse(line, line_number, file)
            return
        if only is not None:
            continue
        try:
            match = jsonl.parse(line, line_number, file)
        except InputError as error:
            bad_lines.append(line_number)
            first_error = first_error or error
            skip(number, error)
        else:
            yield number, match
    if not number:
        raise InputError(f"{file} is empty")
    if only is not None:
        raise InputError(f"{file} has no match {only}; it holds {number}")
    if first_error:
        listed = ", ".join(map(str, bad_lines[1:_LISTED])) + ", ..." * (len(bad_lines) > _LISTED)
        others = f" Also bad: line {listed}." * bool(listed)
        good = number - len(bad_lines)
        raise InputError(f"{first_error}.{others} Valid matches: {good:,} of {number:,}")


def _say_skipped(number: int, error: InputError) -> None:
    print(f"\nMatch {number} is skipped: {printable(str(error))}")


def run(parsed: argparse.Namespace) -> None:
    if parsed.check:
        if parsed.gif or parsed.round is not None:
            raise InputError("--check shows nothing; leave out --gif and --round")
        count = 0
        with progress_bars.bar(None, " matches", notices.is_watched()) as bar:
            for _ in _matches(parsed.file, parsed.match):
                count += 1
                bar.update()
        print(
            f"{printable(parsed.file)}: {count:,} {'match' if count == 1 else 'matches'}, all valid"
        )
        return
    from garbage_env.inputs import checks
    from garbage_env.output import files
    from garbage_env.play import review

    if parsed.round is not None:
        checks.integer("--round", parsed.round, 1)
    if parsed.gif:
        files.check_writable(parsed.gif)
        if reading.path(parsed.gif).suffix.lower() != ".gif":
            raise InputError(f"--gif takes a name that ends in .gif, not {parsed.gif}")
        _, match = next(_matches(parsed.file, 1 if parsed.match is None else parsed.match))
        review.save_gif(match, parsed.gif, parsed.round)
        print(f"Saved {printable(parsed.gif)}")
        return
    pauses = sys.stdin.isatty() and sys.stdout.isatty() and not parsed.no_pause
    for number, match in _matches(parsed.file, parsed.match, _say_skipped):
        print(f"\nMatch {number}\n")
        if not review.step_through(match, pauses, parsed.round):
            return
