"""The components of decompositions, and their statistics."""
