"""Select the few subgroups that account for the many overlapping ones."""

import numpy as np
from scipy import stats

from .subgroup_model import SubgroupRegression

# A subgroup that keeps this fraction of its chi-square after adjustment is always distinct.
_RETAINED_FRACTION = 0.8
# A subgroup is redundant if the selected ones explain this fraction of its indicator's variance.
_MAX_OVERLAP = 0.5
_MIN_VARIANCE = 1e-9


def select_distinct_subgroups(
    model: SubgroupRegression, strengths: np.ndarray, is_candidate: np.ndarray | None, alpha: float
) -> np.ndarray:
    """Return a mask of the candidates that add to both their parents and the other candidates.

    With ``is_candidate=None``, the candidates are the subgroup with the highest of `strengths`,
    and those with positive strength and a chi-square test at `alpha` over the condition count.
    """
    if not len(strengths):
        return np.zeros(0, bool)
    design = model.design
    basis = design.compute_basis(design.target.codes[None])[0].T
    targets = basis * np.sqrt(max(1, len(basis) - len(design.sizes)))
    condition_count = len(model.occurrences.table.binned.conditions)
    condition_bound = stats.chi2.isf(alpha / condition_count, design.effect_count)
    if is_candidate is None:
        chi_squares = np.sum(model.occurrences.sum_rows(targets) ** 2, axis=1) * model.scales**2
        is_candidate = (chi_squares > condition_bound) & (strengths > 0)
        is_candidate[strengths.argmax()] = True
    candidates = _drop_refinements(model, targets, is_candidate, condition_bound)
    candidates = candidates[np.argsort(-strengths[candidates], kind="stable")]
    subgroup_bound = stats.chi2.isf(alpha / len(strengths), design.effect_count)
    is_distinct = np.zeros(len(strengths), bool)
    is_distinct[_select_forward(model, targets, candidates, subgroup_bound)] = True
    return is_distinct


def _drop_refinements(
    model: SubgroupRegression, targets: np.ndarray, is_candidate: np.ndarray, bound: float
) -> np.ndarray:
    """Return the candidates that are more extreme than each parent that is a candidate.

    Their rows must differ from the parent's other rows by a chi-square above `bound`.
    """
    occurrences = model.occurrences
    sizes = occurrences.supports[:, None]
    means, mean_squares = np.hsplit(occurrences.sum_rows(np.c_[targets, targets**2]) / sizes, 2)
    is_kept = is_candidate.copy()
    for all_parents in occurrences.table.parents.T:
        children = np.flatnonzero(is_kept & (all_parents >= 0) & is_candidate[all_parents])
        parents = all_parents[children]
        differences = means[children] - means[parents]
        variances = np.maximum(mean_squares[parents] - means[parents] ** 2, _MIN_VARIANCE)
        variances *= 1 / sizes[children] - 1 / sizes[parents]
        is_more_extreme = np.vecdot(differences, means[children]) > 0
        is_kept[children] = is_more_extreme & (np.sum(differences**2 / variances, axis=1) > bound)
    return np.flatnonzero(is_kept)


def _select_forward(
    model: SubgroupRegression, targets: np.ndarray, candidates: np.ndarray, bound: float
) -> list[int]:
    """Return the `candidates` that a forward stepwise regression selects, starting with the first.

    Each step takes the largest partial chi-square that has the direction of the marginal effect,
    and exceeds `bound` or `_RETAINED_FRACTION` of the marginal chi-square.
    """
    effects = model.occurrences.sum_rows(targets)
    squares = model.squares.copy()
    candidates = candidates[model.scales[candidates] > 0]
    partial, variances = _sum_residuals(model, targets, candidates)
    bounds = np.zeros(len(squares))
    bounds[candidates] = np.sum(partial**2 / variances, axis=1) / squares[candidates]
    bounds = np.minimum(bound, _RETAINED_FRACTION * bounds)
    basis = np.empty((len(targets), 0))
    selected = candidates[:1].tolist()
    while len(candidates):
        vector = model.design.center(1.0 * model.occurrences.table.match_rows(selected[-1:]))[0]
        vector -= basis @ (vector @ basis)
        basis = np.c_[basis, vector / np.linalg.norm(vector)]
        squares -= model.occurrences.sum_rows(basis[:, -1]) ** 2
        candidates = candidates[(squares > (1 - _MAX_OVERLAP) * model.squares)[candidates]]
        residuals = targets - basis @ (basis.T @ targets)
        partial, variances = _sum_residuals(model, residuals, candidates)
        chi_squares = np.sum(partial**2 / variances, axis=1) / squares[candidates]
        is_added = (chi_squares > bounds[candidates]) & (
            np.vecdot(partial, effects[candidates]) > 0
        )
        if not is_added.any():
            break
        selected.append(candidates[np.argmax(is_added * chi_squares)])
    return selected


def _sum_residuals(
    model: SubgroupRegression, residuals: np.ndarray, indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sums of `residuals` in the subgroups at `indices`, and the variance of one row.

    That is the larger of the subgroup's and the table's, since a rate's variance depends on it.
    """
    occurrences = model.occurrences
    sums, squares = np.hsplit(occurrences.sum_rows(np.c_[residuals, residuals**2])[indices], 2)
    overall_variances = np.maximum(np.mean(residuals**2, axis=0), _MIN_VARIANCE)
    return sums, np.maximum(squares / occurrences.supports[indices, None], overall_variances)
