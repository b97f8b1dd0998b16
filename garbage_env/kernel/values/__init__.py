"""What positions are worth: solved for two players, and estimated for more."""
