"""The null model for real matrices that preserves row and column moments, and its chains."""
