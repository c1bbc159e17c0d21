"""The null model for series and spatial data."""
