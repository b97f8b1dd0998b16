"""Games without an env: their state, snapshots, observations and events."""
