"""Miners: estimators that find patterns."""
