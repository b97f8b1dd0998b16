"""Each algorithm's own settings, and its defaults for those of a run. Its config lists the same."""

from dataclasses import dataclass

from garbage_env.errors import InputError
from garbage_env.inputs import checks, limits
from garbage_env.train.config.run_settings import RunSettings, within


@dataclass(frozen=True)
class ActorCriticSettings(RunSettings):
    gae_lambda: float = within(0.0, 0, 1)
    ent_coef: float = within(0.08, 0, 100)
    vf_coef: float = within(0.5, 0, 100)


@dataclass(frozen=True)
class A2CSettings(ActorCriticSettings):
    algorithm = "a2c"

    steps: int = 2_500_000
    n_steps: int = 4
    gae_lambda: float = 0.4
    pool_every: int = 64


@dataclass(frozen=True)
class ClippedSettings(ActorCriticSettings):
    batch_size: int = within(2048, 2, limits.ROLLOUT_STEPS)
    n_epochs: int = within(1, 1, 1000)
    clip_range: float = within(0.2, 1e-12, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rollout % self.batch_size == 1:
            raise InputError("batch_size leaves a last batch of one sample; change it by one")


@dataclass(frozen=True)
class PPOSettings(ClippedSettings):
    algorithm = "ppo"

    batch_size: int = 4096
    learning_rate: float = 0.011
    gae_lambda: float = 0.4


@dataclass(frozen=True)
class RecurrentSettings(ClippedSettings):
    algorithm = "recurrent_ppo"

    memory: int = within(4, 1, limits.MEMORY_WIDTH)
    steps: int = 700_000
    num_envs: int = 512

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.every_seat:
            raise InputError(
                "recurrent_ppo learns from one seat of each game; use self_play, not every_seat"
            )


@dataclass(frozen=True)
class DQNSettings(RunSettings):
    algorithm = "dqn"

    batch_size: int = within(2048, 1, limits.ROLLOUT_STEPS)
    buffer_size: int = within(200_000, 1, limits.REPLAY_STEPS)
    learning_starts: int = within(4096, 0, limits.TRAINING_STEPS)
    gradient_steps: int = within(2, 1, 10**6)
    target_update_interval: int = within(2048, 1, limits.TRAINING_STEPS)
    exploration_steps: int = within(200_000, 1, limits.TRAINING_STEPS)
    exploration_final_eps: float = within(0.3, 0, 1)
    steps: int = 800_000
    num_envs: int = 512
    n_steps: int = 4
    learning_rate: float = 0.004
    pool_every: int = 32
    max_grad_norm: float = 10.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("buffer_size", self.buffer_size, self.rollout)
        checks.integer("target_update_interval", self.target_update_interval, self.num_envs)
        if self.learning_starts >= self.steps:
            raise InputError("learning_starts must be below steps, or dqn would never learn")


BY_NAME: dict[str, type[RunSettings]] = {
    kind.algorithm: kind for kind in (PPOSettings, A2CSettings, DQNSettings, RecurrentSettings)
}
