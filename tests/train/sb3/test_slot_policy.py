"""`SlotPolicy` and `SlotExtractor`, also under PyTorch's tools for deploying a policy."""

import copy
import warnings

import numpy as np
import pytest
import torch
from helpers import SAMPLES, sample_positions
from sb3_contrib import MaskablePPO
from sb3_models import SMALL, batch, scrambled
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from garbage_env import InputError, agents, views
from garbage_env.train import GarbageVecEnv, SlotExtractor, SlotPolicy, as_agent, export_weights


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO, A2C])
def test_the_policy_masks_saves_and_exports_under_any_actor_critic(algorithm, tmp_path):
    model = scrambled(algorithm(SlotPolicy, batch(on_illegal="raise", players=3), n_steps=32))
    assert isinstance(model.policy.optimizer, torch.optim.RMSprop) == (algorithm is A2C)
    observations, masks = sample_positions(3)
    model.save(tmp_path / "model")
    export_weights(model, tmp_path / "weights")
    expected = algorithm.load(tmp_path / "model").predict(observations, deterministic=True)[0]
    assert np.array_equal(agents.make(tmp_path / "weights")(observations, masks), expected)


def test_renaming_the_numbers_only_reorders_the_slots():
    order, (observations, _) = np.random.default_rng(0).permutation(10), sample_positions(3)
    observations = observations[
        views(observations).sizes[:, :3].min(axis=1) == 1
    ]  # All ten slots are in play.
    renamed = observations.copy()
    for name in ("face_down", "wilds", "discard", "stock_pool", "face_down_pool"):
        getattr(views(renamed), name)[..., :10] = getattr(views(observations), name)[..., order]
    model = scrambled(MaskablePPO(SlotPolicy, batch(), **SMALL))
    extractor = DQN(
        "MlpPolicy",
        batch(),
        buffer_size=9,
        policy_kwargs={"features_extractor_class": SlotExtractor},
    ).q_net.features_extractor
    for function in (
        extractor,
        lambda rows: model.policy.get_distribution(rows).distribution.probs,
    ):
        one, other = (
            function(torch.as_tensor(rows)).detach().numpy() for rows in (observations, renamed)
        )
        assert other[:, :-10] == pytest.approx(one[:, :-10], abs=1e-4)
        assert other[:, -10:] == pytest.approx(one[:, -10:][:, order], abs=1e-4) != one[:, -10:]


@pytest.mark.parametrize(
    ("env", "keywords", "cause"),
    [
        (lambda: VecFrameStack(batch(), 2), {}, "no frame stack"),
        (lambda: VecNormalize(batch()), {}, "norm_obs=False"),
        (batch, {"net_arch": [8]}, "unknown keyword of SlotPolicy 'net_arch'"),
        (batch, {"seats": 5}, "seats must be"),
        (batch, {"hidden": 32}, "hidden must be a list"),
    ],
)
def test_the_policy_refuses_what_it_cannot_read(env, keywords, cause):
    with pytest.raises(InputError, match=cause):
        PPO(SlotPolicy, env(), policy_kwargs=keywords, **SMALL).learn(16)


class Decides(torch.nn.Module):
    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    def forward(self, observations):
        return self.policy(observations, deterministic=True)


def exported(module, example):
    rows = {0: torch.export.Dim.AUTO}
    return torch.export.export(module, (example,), dynamic_shapes=[rows]).module()


def compiled(module, _):
    return torch.compile(module, fullgraph=True, backend="eager")


@pytest.mark.filterwarnings(
    "ignore:.*torch.jit.trace.* deprecated", "error::torch.jit.TracerWarning"
)
@pytest.mark.parametrize("tool", [torch.jit.trace, exported, compiled])
@pytest.mark.slow
def test_a_deployed_policy_plays_as_its_model_in_other_positions(tool):
    env = GarbageVecEnv(4, skip_forced=True)
    model = MaskablePPO(SlotPolicy, env, n_steps=8, batch_size=32, n_epochs=1, seed=0).learn(32)
    observations, masks = sample_positions()
    module, rows = Decides(model.policy).eval(), torch.as_tensor(observations)
    before = as_agent(model)(observations, masks)
    actions, *numbers = tool(module, rows[:2])(rows)
    assert masks[np.arange(len(observations)), actions].all() and len(set(actions.tolist())) > 3
    torch.testing.assert_close(numbers, list(module(rows)[1:]))
    assert np.array_equal(copy.deepcopy(as_agent(model))(observations, masks), before)


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_a_quantised_policy_plays_legally():
    policy = MaskablePPO(SlotPolicy, GarbageVecEnv(4), n_steps=16, seed=0).policy
    observations, masks = sample_positions()
    actions = torch.ao.quantization.quantize_dynamic(Decides(policy))(
        torch.as_tensor(observations)
    )[0]
    assert masks[np.arange(len(observations)), actions].all()


@pytest.mark.parametrize(
    ("name", "algorithm"), [("maskable", MaskablePPO), ("a2c", A2C), ("dqn", DQN)]
)
def test_a_zip_of_the_first_network_gives_its_outputs_and_learns_on(name, algorithm, tmp_path):
    def outputs(model):
        with torch.no_grad():
            if algorithm is DQN:
                return model.q_net(observations).numpy()
            return model.policy.get_distribution(observations).distribution.probs.numpy()

    saved = np.load(SAMPLES / "sb3-1/outputs.npz")
    observations = torch.as_tensor(saved["observations"])
    env = GarbageVecEnv(8, players=3, skip_forced=True, on_illegal="first_legal")
    model = algorithm.load(SAMPLES / f"sb3-1/{name}.zip", env)
    assert outputs(model) == pytest.approx(saved[name], abs=1e-4)

    with warnings.catch_warnings(action="ignore"):  # DQN explores among illegal actions too.
        model.learn(256)
    assert outputs(model) != pytest.approx(saved[name], abs=1e-4)
    model.save(tmp_path / "again")
    assert np.array_equal(outputs(algorithm.load(tmp_path / "again")), outputs(model))


def test_a_policy_of_the_first_network_that_was_saved_alone_gives_its_outputs():
    saved, policy = (
        np.load(SAMPLES / "sb3-1/outputs.npz"),
        SlotPolicy.load(SAMPLES / "sb3-1/a2c-policy.pt"),
    )
    chances = policy.get_distribution(torch.as_tensor(saved["observations"])).distribution.probs
    assert chances.detach().numpy() == pytest.approx(saved["a2c"], abs=1e-4)


def test_an_architecture_that_is_named_is_never_replaced_by_a_zips():
    model = MaskablePPO(SlotPolicy, batch(), policy_kwargs={"architecture": "deep_sets"})
    with pytest.raises(RuntimeError, match="state_dict"):
        model.set_parameters(str(SAMPLES / "sb3-1/maskable.zip"))
