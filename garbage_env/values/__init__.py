"""Builds the guides: the winning chances of a rule set, solved or else fitted."""
