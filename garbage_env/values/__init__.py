"""Builds the value function of a rule set: tabular where it is solved, else neural."""
