"""The null that permutes the target."""
