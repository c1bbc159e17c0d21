"""Significance tests of mining results."""
