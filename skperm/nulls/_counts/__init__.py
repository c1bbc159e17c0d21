"""The null model for tables of counts."""
