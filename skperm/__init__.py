"""Which data mining results are more than chance? Randomization tests for scikit-learn."""

from . import base, datasets, plot, statistics
from .inference._adjust import adjust_pvalues
from .inference._holdout import HoldoutWrapper
from .inference._iterative import IterativeMiner
from .inference._search import NoSplit, significance_scorer
from .inference._significance import SignificanceWrapper
from .miners._biclusters.bimdl import BiMDL
from .miners._biclusters.checkerboard import KMeansBiclustering
from .miners._graphs.motif_miner import MotifMiner
from .miners._graphs.subgraph_miner import SubgraphMiner
from .miners._itemsets.itemset_miner import ItemsetMiner
from .miners._itemsets.pair_miner import PairMiner
from .miners._itemsets.rule_miner import RuleMiner
from .nulls._autocorrelation.autocorrelation_null import AutocorrelationNull
from .nulls._base import BaseNull
from .nulls._binary.swap import SwapNull
from .nulls._counts.count_null import CountNull
from .nulls._gaussian import GaussianNull
from .nulls._graph.graph_null import GraphNull
from .nulls._labels.label_null import LabelNull
from .nulls._real.meanvar import MeanVarNull
from .nulls._shuffle import ShuffleNull
from .nulls._unimodal.unimodal_null import UnimodalNull

__version__ = "0.1.0"

__all__ = [
    "AutocorrelationNull",
    "BaseNull",
    "BiMDL",
    "CountNull",
    "GaussianNull",
    "GraphNull",
    "HoldoutWrapper",
    "ItemsetMiner",
    "IterativeMiner",
    "KMeansBiclustering",
    "LabelNull",
    "MeanVarNull",
    "MotifMiner",
    "NoSplit",
    "PairMiner",
    "RuleMiner",
    "ShuffleNull",
    "SignificanceWrapper",
    "SubgraphMiner",
    "SwapNull",
    "UnimodalNull",
    "adjust_pvalues",
    "base",
    "datasets",
    "plot",
    "significance_scorer",
    "statistics",
]
