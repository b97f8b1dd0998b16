"""The arguments of a tiny run, and what it leaves in its folder."""

import csv

import helpers

TINY = [*helpers.TINY, "--rule=size=3"]  # Short matches are measured quickly.


def learned(folder):
    return (folder / "policy.safetensors").read_bytes()


def curve(folder):
    return [row | {"cpu_seconds": 0} for row in csv.DictReader((folder / "progress.csv").open())]
