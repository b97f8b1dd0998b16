import argparse
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from garbage_env import notices
from garbage_env.cli import arguments
from garbage_env.errors import InputError, printable
from garbage_env.inputs import parsers, reading
from garbage_env.output import progress_bars

if TYPE_CHECKING:
    from garbage_env.records import Match

_LISTED = 10  # Bad lines, in the last message.


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument("file", metavar="FILE", help="a record: JSON Lines, a match a line")
    parser.add_switch("--check", "only verify every match against the rules")
    parser.add_value("--match", parsers.whole, "only this match, counted from 1")
    parser.add_value("--round", parsers.whole, "only this round")
    parser.add_argument("--gif", metavar="FILE", help="save an animation (of match 1 by default)")
    parser.add_switch("--no-pause", "print it all, as when the output is no terminal")


def _one_match(file: str, wanted: int) -> "Match":
    from garbage_env.records import jsonl, lines

    count = 0
    for count, (line_number, line) in enumerate(lines.read(file), 1):
        if count == wanted:
            return jsonl.parse(line, line_number, file)
    raise InputError(f"{file} has no match {wanted}; it holds {count}")


def _matches(file: str, only: int | None, prints_skips: bool) -> Iterator[tuple[int, "Match"]]:
    """The good matches, with their numbers. If any was bad, the end raises."""
    from garbage_env.records import jsonl, lines

    if only is not None:
        yield only, _one_match(file, only)
        return
    count, bad_lines, first_error = 0, [], None
    for count, (line_number, line) in enumerate(lines.read(file), 1):
        try:
            yield count, jsonl.parse(line, line_number, file)
        except InputError as error:
            bad_lines.append(line_number)
            first_error = first_error or error
            if prints_skips:
                print(f"\nMatch {count} is skipped: {printable(str(error))}")
    if not count:
        raise InputError(f"{file} is empty")
    if bad_lines:
        others = ", ".join(map(str, bad_lines[1:_LISTED]))
        if len(bad_lines) > _LISTED:
            others += ", ..."
        also = f" Also bad: line {others}." if others else ""
        good = count - len(bad_lines)
        raise InputError(f"{first_error}.{also} Valid matches: {good:,} of {count:,}")


def run(parsed: argparse.Namespace) -> None:
    if parsed.check:
        if parsed.gif or parsed.round is not None:
            raise InputError("--check shows nothing; leave out --gif and --round")
        count = 0
        with progress_bars.bar(None, " matches", notices.is_watched()) as bar:
            for _ in _matches(parsed.file, parsed.match, prints_skips=False):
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
        match = _one_match(parsed.file, 1 if parsed.match is None else parsed.match)
        review.save_gif(match, parsed.gif, parsed.round)
        print(f"Saved {printable(parsed.gif)}")
        return
    pauses = sys.stdin.isatty() and sys.stdout.isatty() and not parsed.no_pause
    for number, match in _matches(parsed.file, parsed.match, prints_skips=True):
        print(f"\nMatch {number}\n")
        if not review.step_through(match, pauses, parsed.round):
            return
