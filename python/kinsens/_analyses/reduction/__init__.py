"""A smaller network that a modeller can keep."""
