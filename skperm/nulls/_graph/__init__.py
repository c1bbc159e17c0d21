"""The null model for graphs with fixed degrees, and its chains."""
