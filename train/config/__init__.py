"""A run's settings, and the configs that hold them."""
