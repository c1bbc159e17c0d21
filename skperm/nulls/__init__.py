"""Null models: random data sets that keep what is already known about the data."""
