"""Lowers a study to the core's problem, and its priors to a function."""
