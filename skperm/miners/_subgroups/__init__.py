"""Conjunctions of conditions on the columns of a mixed table."""
