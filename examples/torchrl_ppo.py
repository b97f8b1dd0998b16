"""TorchRL's PPO on the PettingZoo env, one network on both seats: python torchrl_ppo.py [STEPS]"""

import sys

import numpy as np
import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

import garbage_env

ROLLOUT, EPOCHS = 2000, 4
SEEN = ("player", "observation", "observation")


def main(steps: int) -> None:
    torch.manual_seed(0)
    game = garbage_env.env(skip_forced=True, reward="round")
    env = PettingZooWrapper(
        game,
        group_map={"player": game.possible_agents},
        use_mask=True,
        categorical_actions=True,
        seed=0,
    )
    size = game.observation_space("player_0")["observation"].shape[0]
    scores = MLP(size, 12, num_cells=[64])
    actor = ProbabilisticActor(
        TensorDictModule(scores, [SEEN], [("player", "logits")]),
        in_keys={"logits": ("player", "logits"), "mask": ("player", "action_mask")},
        out_keys=[env.action_key],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(MLP(size, 1, num_cells=[64]), [SEEN], [("player", "state_value")])
    ppo = ClipPPOLoss(actor, critic)
    by_player = {
        key: ("player", key) for key in ("action", "reward", "done", "terminated", "advantage")
    }
    ppo.set_keys(value=("player", "state_value"), **by_player)
    ppo.make_value_estimator(ValueEstimators.GAE, gamma=0.95, lmbda=0.8)
    optimiser = torch.optim.Adam(ppo.parameters(), 1e-3)
    for _ in range(0, steps, ROLLOUT):
        with torch.no_grad():
            rollout = ppo.value_estimator(env.rollout(ROLLOUT, actor, break_when_any_done=False))
        # Each step holds an action for every player, and only the mover's was played.
        rollout["player", "advantage"] *= rollout["player", "mask"].unsqueeze(-1)
        for _ in range(EPOCHS):
            losses = ppo(rollout)
            optimiser.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"]).backward()
            optimiser.step()

    def torchrl_ppo(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return np.where(
            masks, scores(torch.as_tensor(observations)).detach().numpy(), -np.inf
        ).argmax(axis=1)

    print(garbage_env.arena.play([torchrl_ppo, "random"], games=2000))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40_000)
