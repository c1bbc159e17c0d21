"""Generate random baskets with planted itemsets."""

from collections.abc import Collection, Hashable, Sequence

import numpy as np
import pandas as pd

from .._checks import check_count, check_real
from .._random import Seed, as_generator


def make_baskets(
    n_baskets: int = 2000,
    n_items: int = 50,
    *,
    planted: Sequence[Collection[Hashable]] = (),
    planted_support: float = 0.04,
    density: float = 0.1,
    random_state: Seed = None,
) -> pd.DataFrame:
    """Make baskets of unequal size from items of unequal popularity.

    The background is a Rasch model: given its margins, every table is equally likely. With
    nothing planted, :class:`skperm.SwapNull` is therefore the exact null model.

    Parameters
    ----------
    n_baskets : int, default=2000
    n_items : int, default=50
    planted : sequence of collections of names, default=()
        Itemsets to plant. Their items are the first columns; the rest are named "item_<j>".
    planted_support : float, default=0.04
        The fraction of baskets, chosen at random, to which each planted itemset is added.
    density : float, default=0.1
        The probability that a basket of typical size contains an item of typical popularity.
    random_state : int, Generator, RandomState or None, default=None

    Returns
    -------
    DataFrame of bool

    Examples
    --------
    >>> from skperm.datasets import make_baskets
    >>> make_baskets(100, 4, planted=[("gin", "tonic")]).columns.tolist()
    ['gin', 'tonic', 'item_2', 'item_3']
    """
    check_count(n_baskets, "n_baskets")
    check_real(planted_support, "planted_support", 0, 1)
    check_real(density, "density", 0, 1, "neither")
    if not pd.api.types.is_list_like(planted) or not all(map(pd.api.types.is_list_like, planted)):
        raise TypeError(f"planted must be a list of itemsets, as in [('a', 'b')]; got {planted!r}.")
    # Sort the items: the iteration order of a set would make the result vary for one seed.
    names = list(dict.fromkeys(item for items in planted for item in sorted(items, key=str)))
    check_count(n_items, "n_items", max(1, len(names)))
    rng = as_generator(random_state)
    popularity = rng.lognormal(sigma=0.7, size=n_items)
    popularity[: len(names)] = 1
    odds = np.outer(rng.lognormal(sigma=0.5, size=n_baskets), popularity * density / (1 - density))
    baskets = rng.random(odds.shape) < odds / (1 + odds)
    for items in planted:
        rows = rng.choice(n_baskets, round(planted_support * n_baskets), replace=False)
        baskets[rows[:, None], [names.index(item) for item in items]] = True
    others = (f"item_{j}" for j in range(len(names), n_items + len(names)))
    return pd.DataFrame(baskets, columns=list(dict.fromkeys([*names, *others]))[:n_items])
