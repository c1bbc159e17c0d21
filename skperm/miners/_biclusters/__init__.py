"""Biclustering estimators."""
