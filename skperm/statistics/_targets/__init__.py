"""Statistics against a target."""
