"""The game: its rules, its observation, its bots and who plays each seat."""
