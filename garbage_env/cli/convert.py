import argparse

from garbage_env import notices
from garbage_env.cli import arguments
from garbage_env.errors import InputError, printable
from garbage_env.inputs import reading


def add_arguments(parser: arguments.Parser) -> None:
    parser.add_argument(
        "zip", metavar="MODEL.zip", help="a PPO, MaskablePPO or A2C with an MlpPolicy"
    )
    parser.add_argument("weights", metavar="WEIGHTS.safetensors", help="the file to make")


def run(parsed: argparse.Namespace) -> None:
    from garbage_env.train import extra

    if reading.path(parsed.weights).exists():
        raise InputError(f"{parsed.weights} exists; name a new file")
    extra.require_extra()
    with notices.waiting("loading torch"):
        from garbage_env.train import zips

    zips.convert_zip(parsed.zip, parsed.weights)
    print(f"Saved {printable(parsed.weights)}")
