"""The null model of one cluster of any skew."""
