"""Fits the solver's value networks."""
