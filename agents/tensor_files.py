"""Safetensors files with our own header and a checksum: weights and checkpoints."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from garbage_env.errors import InputError
from garbage_env.inputs import checks, limits, reading
from garbage_env.kernel.layout import Array

_KEY = "garbage_env"
_LENGTH_BYTES = 8  # A safetensors file starts with the length of its JSON header.


def _checksum(tensors: Mapping[str, Array], header: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(f"{name}{tensors[name].dtype}{tensors[name].shape}".encode())
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()


def encode(tensors: Mapping[str, Array], header: Mapping[str, Any]) -> bytes:
    packed = {name: np.require(tensor, requirements="C") for name, tensor in tensors.items()}
    stamped = {**header, "sha256": _checksum(packed, header)}
    return safetensors.numpy.save(packed, {_KEY: json.dumps(stamped, sort_keys=True)})


def under(prefix: str, tensors: Mapping[str, Array]) -> dict[str, Array]:
    """Those named `prefix/name`, by name."""
    start = f"{prefix}/"
    return {
        key.removeprefix(start): value for key, value in tensors.items() if key.startswith(start)
    }


def read(file: Path, kind: str, newest: int) -> tuple[dict[str, Array], dict[str, Any]]:
    """The tensors and header of a file of this kind. Errors leave it to the caller to name it."""
    return read_any(
        file,
        {kind: newest},
        limits.CHECKPOINT_BYTES if kind == "checkpoint" else limits.WEIGHTS_BYTES,
    )


def read_any(
    file: Path, newest: Mapping[str, int], most: int = limits.WEIGHTS_BYTES
) -> tuple[dict[str, Array], dict[str, Any]]:
    """`read`, for any of these kinds, each with its newest format."""
    try:
        if not file.is_file() or file.stat().st_size > most:
            raise InputError(f"it must be a file within the limit of {most:,} bytes")
        content = file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    if content.startswith(b"PK\x03\x04"):
        raise InputError(
            "it is a zip, as Stable-Baselines3 saves, and loading one runs pickled code; "
            "if it is your own, load it in Python and call garbage_env.train.export_weights"
        )
    try:
        tensors = safetensors.numpy.load(content)
        length = int.from_bytes(content[:_LENGTH_BYTES], "little")
        metadata = json.loads(content[_LENGTH_BYTES:][:length]).get("__metadata__") or {}
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"it is damaged or no safetensors file ({error})") from None
    if _KEY not in metadata:
        raise InputError("it is foreign: garbage-env did not write it")
    header = checks.fields("its header", reading.parse_json(metadata[_KEY]), ["kind", "format"])
    if (kind := header["kind"]) not in list(newest):
        raise InputError(f"it is not a {' or '.join(newest)} file")
    checks.version(kind, header["format"], newest[kind])
    if header.pop("sha256", None) != _checksum(tensors, header):
        raise InputError("it is damaged: its checksum does not match")
    return tensors, header
