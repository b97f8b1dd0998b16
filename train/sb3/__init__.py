"""For users' own Stable-Baselines3 models: agents, exports and a callback."""
