"""Fitting the networks in torch."""

import re

import pytest

from garbage_env import Rules
from garbage_env.values import networks

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_shipped_networks_fit_their_targets_in_torch_as_in_the_kernel(players):
    pytest.importorskip("torch")
    from garbage_env.train.values import fitting, targets
    from garbage_env.values import fitted

    model = fitting.untrained(players)
    for name, weights in model.tensors().items():
        weights[:] = networks.shipped(players)[name]
    rules = Rules(players=players, last_turn=True)
    rollouts = targets.Rollouts(rules, fitted.duels_for(rules), targets.rough_stakes(players), 1)
    batch = fitting.collect(model, [rollouts])
    odds, luck, _ = model.losses(batch["rules"][:, 0], batch)
    assert 0 < odds.item() < 0.015 and 0 < luck.item() < 0.02


def test_fitting_learns(monkeypatch, capsys):
    pytest.importorskip("pytorch_optimizer")
    from garbage_env.train.values import fitting

    monkeypatch.setattr(fitting, "RULE_SETS", 4)
    monkeypatch.setattr(fitting, "_UPDATES", 2)
    errors = []
    for iterations in (1, 40):
        tensors = fitting.fit(2, iterations)
        errors.append(float(re.findall(r"([\d.]+)% \(luck", capsys.readouterr().out)[-1]))
    assert errors[1] < errors[0] / 3 and tensors.keys() == networks.shipped(2).keys()
