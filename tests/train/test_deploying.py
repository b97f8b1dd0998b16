"""`SlotPolicy` under PyTorch's tools for deploying a policy or making it quicker."""

import copy

import numpy as np
import pytest
import torch
from helpers import sample_positions
from sb3_contrib import MaskablePPO

from garbage_env.train import GarbageVecEnv, SlotPolicy, as_agent


class Decides(torch.nn.Module):
    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    def forward(self, seen):
        return self.policy(seen, deterministic=True)


def exported(module, example):
    rows = {0: torch.export.Dim.AUTO}
    return torch.export.export(module, (example,), dynamic_shapes=[rows]).module()


def compiled(module, _):
    return torch.compile(module, fullgraph=True, backend="eager")


@pytest.mark.filterwarnings(
    "ignore:.*torch.jit.trace.* deprecated", "error::torch.jit.TracerWarning"
)
@pytest.mark.parametrize("tool", [torch.jit.trace, exported, compiled])
def test_a_deployed_policy_plays_as_its_model_in_other_positions(tool):
    env = GarbageVecEnv(4, skip_forced=True)
    model = MaskablePPO(SlotPolicy, env, n_steps=8, batch_size=32, n_epochs=1, seed=0).learn(32)
    seen, masks = sample_positions()
    module, rows = Decides(model.policy).eval(), torch.as_tensor(seen)
    before = as_agent(model)(seen, masks)
    actions, *numbers = tool(module, rows[:2])(rows)
    assert masks[np.arange(len(seen)), actions].all() and len(set(actions.tolist())) > 3
    torch.testing.assert_close(numbers, list(module(rows)[1:]))
    assert np.array_equal(copy.deepcopy(as_agent(model))(seen, masks), before)


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_a_quantised_policy_plays_legally():
    policy = MaskablePPO(SlotPolicy, GarbageVecEnv(4), n_steps=16, seed=0).policy
    seen, masks = sample_positions()
    actions = torch.ao.quantization.quantize_dynamic(Decides(policy))(torch.as_tensor(seen))[0]
    assert masks[np.arange(len(seen)), actions].all()
