"""Frequent subgraphs, and motifs."""
