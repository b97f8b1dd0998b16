"""The three environments: `aec` (PettingZoo), `single` and `vector` (Gymnasium)."""
