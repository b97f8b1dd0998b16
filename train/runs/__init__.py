"""Runs in their folders: the training loop, checkpoints, logs and sweeps."""
