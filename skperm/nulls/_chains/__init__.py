"""Base classes and utilities for the nulls that run a Markov chain."""
