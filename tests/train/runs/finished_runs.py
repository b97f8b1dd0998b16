"""Reads what a run has left in its folder."""

import csv


def learned(folder):
    return (folder / "policy.safetensors").read_bytes()


def curve(folder):
    return [row | {"cpu_seconds": 0} for row in csv.DictReader((folder / "progress.csv").open())]
