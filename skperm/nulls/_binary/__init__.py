"""The null of 0/1 tables with fixed margins, and its chains."""
