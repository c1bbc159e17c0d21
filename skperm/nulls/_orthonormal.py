"""Gram-Schmidt orthonormalization, with which nulls impose a covariance on random vectors."""

import numpy as np
from scipy.linalg import lapack

# The Cholesky factor is used only if each vector has this fraction of its norm outside the span of
# the preceding vectors. Its rounding error grows with the inverse square of that fraction.
_MIN_RELATIVE_PIVOT = 1e-3


def combine_orthonormalized(vectors: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Return ``basis.T @ coefficients``, where `basis` is `vectors` orthonormalized by rows."""
    vector_count, length = vectors.shape
    if length > 2 * vector_count + 10:  # Cholesky is faster than QR for few, long vectors.
        gram = vectors @ vectors.T
        factor, status = lapack.dpotrf(gram)
        is_accurate = factor.diagonal() ** 2 > _MIN_RELATIVE_PIVOT**2 * gram.diagonal()
        if status == 0 and is_accurate.all():
            solution, _ = lapack.dtrtrs(factor, coefficients)
            return vectors.T @ solution
    basis, factor = np.linalg.qr(vectors.T)
    # LAPACK chooses the signs, and may reverse a vector.
    return (basis * np.copysign(1, factor.diagonal())) @ coefficients
