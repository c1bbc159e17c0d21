"""Decide whether a miner is known to ignore y. No scikit-learn tag says so reliably."""

from typing import Any

from sklearn.base import BaseEstimator

# Estimators whose `fit` ignores y. Any other estimator is refitted for every permutation.
_UNSUPERVISED_NAMES = frozenset(
    """
    BiMDL ItemsetMiner KMeansBiclustering MotifMiner PairMiner RuleMiner SubgraphMiner SubgroupMiner
    ColumnTransformer FeatureUnion Pipeline
    Binarizer FunctionTransformer KBinsDiscretizer MaxAbsScaler MinMaxScaler Normalizer
    OneHotEncoder OrdinalEncoder PolynomialFeatures PowerTransformer QuantileTransformer
    RobustScaler SimpleImputer SplineTransformer StandardScaler VarianceThreshold
    CountVectorizer TfidfTransformer TfidfVectorizer
    AffinityPropagation AgglomerativeClustering Birch BisectingKMeans DBSCAN HDBSCAN KMeans
    MeanShift MiniBatchKMeans OPTICS SpectralClustering BayesianGaussianMixture GaussianMixture
    FactorAnalysis FastICA IncrementalPCA KernelPCA LatentDirichletAllocation NMF PCA TruncatedSVD
    """.split()  # noqa: SIM905
)


def is_unsupervised(miner: Any) -> bool:
    """Return whether `miner` and all estimators nested in it are known to ignore y.

    Classes are matched by module and name, so a user's subclass gives False.
    """
    if not isinstance(miner, BaseEstimator):
        return False
    estimators = [
        estimator
        for estimator in (miner, *miner.get_params().values())
        if hasattr(estimator, "fit")
    ]
    return all(
        type(estimator).__module__.startswith(("sklearn.", "skperm.miners."))
        and type(estimator).__name__ in _UNSUPERVISED_NAMES
        for estimator in estimators
    )
