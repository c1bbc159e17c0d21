"""The connected graphs of 3 and 4 nodes, and their names."""

from functools import cache
from itertools import permutations
from typing import Any, Self

import numpy as np

from ..._extras import import_optional

# Each edge is two digits. The undirected ones are in the order in which they are counted.
_UNDIRECTED = {
    3: {"path": "01 12", "triangle": "01 02 12"},
    4: {
        "star": "01 02 03",
        "path": "01 12 23",
        "paw": "01 02 12 23",
        "cycle": "01 03 12 23",
        "diamond": "01 02 03 12 23",
        "clique": "01 02 03 12 13 23",
    },
}
_DIRECTED = {
    3: {
        "021D": "01 02",
        "021U": "10 20",
        "021C": "10 02",
        "111D": "01 10 20",
        "111U": "01 10 02",
        "030T (feed-forward loop)": "01 02 12",
        "030C (cycle)": "01 12 20",
        "201": "01 10 02 20",
        "120D": "01 02 12 21",
        "120U": "10 20 12 21",
        "120C": "10 02 12 21",
        "210": "01 02 20 12 21",
        "300 (clique)": "01 10 02 20 12 21",
    },
    4: {
        "out-star": "01 02 03",
        "in-star": "10 20 30",
        "chain": "01 12 23",
        "bi-fan": "01 02 31 32",
        "bi-parallel": "01 03 12 32",
        "cycle": "01 12 23 30",
        "clique": "01 10 02 20 03 30 12 21 13 31 23 32",
    },
}


class Motif(str):
    """A small graph. As a str, its value is the name of the motif.

    Attributes
    ----------
    edges : tuple of (int, int)
    directed : bool
    """

    edges: tuple[tuple[int, int], ...]
    directed: bool

    @classmethod
    def from_digits(cls, name: str, digits: str, directed: bool) -> Self:
        """Return the motif whose edges are the digit pairs in `digits`, such as "01 12"."""
        motif = cls(name)
        motif.edges = tuple((int(a), int(b)) for a, b in map(tuple, digits.split()))
        motif.directed = directed
        return motif

    def to_networkx(self) -> Any:
        """Return the motif as a ``networkx.Graph`` or ``DiGraph``."""
        networkx = import_optional("networkx", "Motif.to_networkx")
        return (networkx.DiGraph if self.directed else networkx.Graph)(list(self.edges))


def list_undirected_motifs(size: int) -> list[Motif]:
    return [Motif.from_digits(name, digits, False) for name, digits in _UNDIRECTED[size].items()]


@cache
def enumerate_directed_motifs(size: int) -> tuple[list[Motif], np.ndarray]:
    """Return the directed motifs of `size` nodes, and the motif index of each adjacency code.

    The code of a disconnected graph maps to the number of motifs.
    """
    arcs = [arc for b in range(size) for a in range(b) for arc in ((a, b), (b, a))]
    bits = np.arange(2 ** len(arcs))[:, None] >> np.arange(len(arcs)) & 1
    permuted_arcs = [
        [arcs.index((mapping[a], mapping[b])) for a, b in arcs]
        for mapping in permutations(range(size))
    ]
    canonical_codes = (bits @ (1 << np.array(permuted_arcs).T)).min(axis=1)
    motifs = {}
    for name, digits in _DIRECTED[size].items():
        motif = Motif.from_digits(name, digits, True)
        motifs[canonical_codes[sum(1 << arcs.index(arc) for arc in motif.edges)]] = motif
    for code in np.setdiff1d(canonical_codes, list(motifs)):
        motif_arcs = sorted(arc for arc, bit in zip(arcs, bits[code], strict=True) if bit)
        # For size <= 4, connected means no isolated node and at least size - 1 adjacent pairs.
        if len(set().union(*motif_arcs)) == size <= 1 + len(set(map(frozenset, motif_arcs))):
            name = ", ".join(f"{'abcd'[a]}>{'abcd'[b]}" for a, b in motif_arcs)
            motifs[code] = Motif.from_digits(name, " ".join(f"{a}{b}" for a, b in motif_arcs), True)
    motif_indices = np.full(len(canonical_codes), len(motifs))
    motif_indices[list(motifs)] = np.arange(len(motifs))
    return list(motifs.values()), motif_indices[canonical_codes]
