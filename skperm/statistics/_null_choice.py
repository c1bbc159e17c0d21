"""Tell the nulls that a statistic can judge from those that it cannot."""


def is_builtin_null(null: object) -> bool:
    """Return whether `null` is one of skperm's. What a user's null preserves is unknown."""
    return type(null).__module__.startswith("skperm.")
