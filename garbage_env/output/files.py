"""Writes files whole or not at all."""

import contextlib
import csv
import errno
import io
import os
import secrets
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from garbage_env.errors import GarbageError, InputError, printable
from garbage_env.inputs import reading

_INPUTS = (".py", ".safetensors", ".json")


class WriteDenied(GarbageError):
    """A file is read-only or, on Windows, open in another program."""


@contextlib.contextmanager
def writing(file: reading.PathLike) -> Iterator[None]:
    """Report a failure to write as our own error."""
    try:
        yield
    except PermissionError as error:
        raise WriteDenied(
            f"cannot write {file}: {error.strerror or error}; "
            "check its permissions, and close it in other programs"
        ) from None
    except OSError as error:
        reason = error.strerror or error
        raise GarbageError(f"cannot write {file}: {reason}; check the path and the disk") from None


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _standard_stream(status: os.stat_result) -> int | None:
    """The descriptor of stdout or stderr, if that is where this file leads."""
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(status, os.fstat(descriptor)):
                return descriptor
    return None


def _is_stream(status: os.stat_result) -> bool:
    """Whether something reads from this file, so that it must not be replaced."""
    return not stat.S_ISREG(status.st_mode) or _standard_stream(status) is not None


def check_writable(file: reading.PathLike) -> None:
    """Refuse a hopeless output path before the work that would fill it."""
    path = reading.path(file)
    with writing(file):
        status, folder = _status(path), Path(os.path.realpath(path)).parent
    is_folder = os.fspath(file).endswith(("/", os.sep)) or (status and stat.S_ISDIR(status.st_mode))
    if is_folder or (status and not os.access(path, os.W_OK)):
        raise InputError(f"cannot write {file}: it is a folder or read-only; name another file")
    if not (status and _is_stream(status)) and not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {file}: name a file in a writable folder that exists")


def check_outputs(by_flag: Mapping[str, reading.PathLike | None]) -> None:
    """Check the files that a command is to write. None is one that was not asked for."""
    taken: dict[str, str] = {}
    for flag, file in by_flag.items():
        if file is None:
            continue
        check_writable(file)
        # `--csv class/*.py`, with the file's name forgotten, would overwrite the first agent.
        if (path := reading.path(file)).suffix.lower() in _INPUTS and path.exists():
            raise InputError(f"{flag} would overwrite {file}; give it a file of its own")
        if (other := taken.setdefault(os.path.realpath(path), flag)) != flag:
            raise InputError(f"{other} and {flag} name the same file; give each its own")


def _replace(path: Path, content: bytes, earlier: os.stat_result | None) -> None:
    if earlier and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    mode = stat.S_IMODE(earlier.st_mode) if earlier else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if earlier:
            _inherit(partial, earlier)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _inherit(path: Path, earlier: os.stat_result) -> None:
    """Give a file the group, owner and mode of the one it replaces, as far as the system allows."""
    for owner, group in ((-1, earlier.st_gid), (earlier.st_uid, -1)) if os.name == "posix" else ():
        with contextlib.suppress(OSError):
            os.chown(path, owner, group)
    with contextlib.suppress(OSError):  # It was created no wider than this.
        path.chmod(stat.S_IMODE(earlier.st_mode))


def write(file: reading.PathLike, content: bytes | str) -> None:
    """Write to where `file` leads. A link stays a link, and a pipe or device is written into."""
    path, data = reading.path(file), content.encode() if isinstance(content, str) else content
    with writing(file):
        status = _status(path)
        if status and _is_stream(status):
            descriptor = _standard_stream(status)
            with open(descriptor or path, "wb", closefd=descriptor is None) as stream:
                stream.write(data)
        else:
            _replace(Path(os.path.realpath(path)), data, status)


def _as_text(cell: Any) -> Any:
    """Keep someone's text from acting as a formula in a spreadsheet, or as codes in a terminal."""
    if not isinstance(cell, str):
        return cell
    is_formula = cell.lstrip().startswith(tuple("=+-@"))
    return f"'{printable(cell)}" if is_formula else printable(cell)


def write_csv(file: reading.PathLike, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_text, row) for row in (header, *rows))
    write(file, text.getvalue())
