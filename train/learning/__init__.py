"""The algorithms, their network and their opponents."""
