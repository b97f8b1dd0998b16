"""Limits on input, each far above real use. Past one comes a refusal, before any work."""

SETTINGS_BYTES = 1 << 20  # A rules file, a training config or a snapshot.
RECORD_LINE_BYTES = 16 << 20
REPORT_BYTES = 64 << 20  # Of the suite.
WEIGHTS_BYTES = 256 << 20
CHECKPOINT_BYTES = 16 << 30  # On a resume. It holds the pool and the open decisions too.
AGENT_SOURCE_BYTES = 64 << 20  # The modules that travel with one agent.
ARRAY_ROWS = 50_000_000  # From `load_arrays`: 33 GB.
NESTING = 16
ENVS = 1_000_000
RULE_SETS = 256  # In the list of one env.
WORKERS = 256
GAMES = 10**12
LAYERS = 8
LAYER_WIDTH = 2048
MEMORY_WIDTH = 512
REPLAY_STEPS = 1 << 23  # dqn keeps about 1,250 bytes a step.
ROLLOUT_STEPS = 1 << 22  # num_envs * n_steps: the buffer takes about 700 bytes a step.
TRAINING_STEPS = 10**12
SEEDS = 1000
SWEPT = 512  # Combinations in a sweep.
LEADERBOARD_AGENTS = 64
COMPARED_REPORTS = 64
GRADED_AGENTS = 2000
