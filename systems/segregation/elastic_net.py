"""Weighted logistic regression with an elastic-net penalty, along a regularization path: the problem of GLMNET.

For the coefficients `beta` of the standardized features, the objective is

    weighted mean log-loss + penalty * (L1_RATIO * |beta|_1 + (1 - L1_RATIO) / 2 * |beta|_2 ** 2)

The solver is a proximal Newton method with a backtracking line search. The gradient is exact, and takes one pass over
the data. The Hessian covers only a working set of features, and is estimated from a few thousand rows by importance
sampling. An inexact Hessian costs a few more iterations, but does not change the optimum.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from ...scenes.common.types import Bools, Floats, Ints, Samples

L1_RATIO = 0.99
"""GLMNET's α."""
HESSIAN_ROWS_PER_FEATURE = 10
MAX_NEWTON_ITERATIONS = 100
MAX_LINE_SEARCH_ITERATIONS = 12
MAX_COORDINATE_SWEEPS = 2000


@dataclass(frozen=True)
class _Iterate:
    """The coefficients of the standardized features, with the loss and its derivatives at that point."""

    beta: Floats
    intercept: float
    loss: float
    gradient: Floats
    intercept_gradient: float
    curvatures: Floats
    """For each row, the second derivative of the weighted loss with respect to its logit."""

    def compute_objective(self, penalty: float) -> float:
        return self.loss + _compute_penalty_term(self.beta, penalty)


class _NewtonStep(NamedTuple):
    beta: Floats
    intercept: float
    includes_all_violators: bool
    """Whether the working set had every feature that violates the optimality condition."""


class LogisticPath:
    """A solver for one data set and a decreasing sequence of penalties. Each solution warm-starts the next."""

    def __init__(self, x: Samples, rows: Ints, labels: Bools, weights: Floats, tolerance: float = 1e-5) -> None:
        """Standardize the features, and start from the model that has only an intercept.

        Args:
            x: Samples x features. It is never copied, so the solvers of several folds can share it.
            rows: The indices of the training samples in `x`.
            labels: Whether each of `rows` is positive. Both values must occur.
            weights: The weight of each of `rows`, in any scale.
            tolerance: The solver stops when the predicted decrease of the objective is below this.
        """
        self._x = x
        self._rows = rows
        self._labels = labels
        self._weights = weights / weights.sum()
        self._tolerance = tolerance
        self._rng = np.random.default_rng(0)
        self._mean, self._inverse_scale, self._squared_norms = _compute_standardization(x, rows, self._weights)
        prior = float(self._weights @ labels)
        self._iterate = self._evaluate(np.zeros(x.shape[1]), np.log(prior / (1 - prior)))
        self.max_penalty = float(np.abs(self._iterate.gradient).max() / L1_RATIO)
        """The smallest penalty at which every coefficient is zero."""

    def solve(self, penalty: float) -> tuple[Floats, float]:
        """Minimize the objective. Return the coefficients of the unstandardized features, and the intercept."""
        for _ in range(MAX_NEWTON_ITERATIONS):
            current = self._iterate
            step = self._compute_newton_step(penalty)
            # To first order. That is about twice the decrease of the quadratic model.
            predicted_decrease = _compute_penalty_term(current.beta, penalty)
            predicted_decrease -= _compute_penalty_term(current.beta + step.beta, penalty)
            predicted_decrease -= float(current.gradient @ step.beta) + current.intercept_gradient * step.intercept
            if predicted_decrease < 2 * self._tolerance and step.includes_all_violators:
                break
            accepted = self._search_line(step, penalty, predicted_decrease)
            if accepted is None:
                break  # any further decrease is below the resolution of float32
            self._iterate = accepted
        coefficients = self._iterate.beta * self._inverse_scale
        return coefficients, float(self._iterate.intercept - coefficients @ self._mean)

    def _search_line(self, step: _NewtonStep, penalty: float, predicted_decrease: float) -> _Iterate | None:
        """Halve `step` until it satisfies the Armijo condition, and return that iterate, if there is one."""
        current = self._iterate
        for iteration in range(MAX_LINE_SEARCH_ITERATIONS):
            step_size = 0.5**iteration
            trial = self._evaluate(current.beta + step_size * step.beta, current.intercept + step_size * step.intercept)
            max_objective = current.compute_objective(penalty) - 0.1 * step_size * predicted_decrease
            if trial.compute_objective(penalty) <= max_objective:
                return trial
        return None

    def _evaluate(self, beta: Floats, intercept: float) -> _Iterate:
        coefficients = (beta * self._inverse_scale).astype(np.float32)
        loss, gradient, intercept_gradient, curvatures = _compute_logistic_loss(
            self._x, self._rows, self._labels, self._weights, self._mean, coefficients, intercept
        )
        return _Iterate(beta, intercept, loss, gradient * self._inverse_scale, intercept_gradient, curvatures)

    def _compute_newton_step(self, penalty: float) -> _NewtonStep:
        """Minimize the penalized quadratic model of the loss over a working set of features."""
        current = self._iterate
        # The working set has the nonzero coefficients, and the zero ones whose gradients most exceed the L1 penalty.
        active = np.flatnonzero(current.beta)
        inactive_gradients = np.abs(current.gradient) * (current.beta == 0)
        violators = np.argsort(-inactive_gradients)[: np.count_nonzero(inactive_gradients > L1_RATIO * penalty)]
        max_added_count = max(64, len(active) // 2)
        columns = np.sort(np.concatenate([active, violators[:max_added_count]]))

        sampled, weights = self._sample_rows(HESSIAN_ROWS_PER_FEATURE * len(columns) + 1000)
        hessian, center = np.zeros((0, 0), np.float32), np.zeros(0)
        if len(columns):
            design, center = _build_design_matrix(
                self._x, self._rows[sampled], columns, self._mean, self._inverse_scale, weights
            )
            hessian = design.T @ design
        # Centering on the curvature-weighted mean decouples the intercept from the coefficients.
        gradient = current.gradient[columns] - center * current.intercept_gradient
        step = np.zeros_like(current.beta)
        step[columns] = _run_coordinate_descent(
            hessian, gradient, current.beta[columns], penalty, self._tolerance / 100
        )
        intercept_step = -current.intercept_gradient / current.curvatures.sum() - center @ step[columns]
        return _NewtonStep(step, float(intercept_step), len(violators) <= max_added_count)

    def _sample_rows(self, row_count: int) -> tuple[Ints, Floats]:
        """Return about `row_count` indices into `rows`, and weights that make their Hessian an unbiased estimate."""
        curvatures = self._iterate.curvatures
        importances = curvatures * self._squared_norms
        probabilities = np.ones(len(curvatures))
        if row_count < len(curvatures):
            is_capped = np.zeros(len(curvatures), bool)
            for _ in range(3):  # redistribute the excess of the rows whose probability is capped at 1
                remaining_count = row_count - np.count_nonzero(is_capped)
                probabilities = np.minimum(1, importances * remaining_count / (importances @ ~is_capped))
                is_capped = probabilities == 1
        sampled = np.flatnonzero(self._rng.random(len(probabilities)) < probabilities)
        return sampled, curvatures[sampled] / probabilities[sampled]


def _compute_penalty_term(beta: Floats, penalty: float) -> float:
    return float(penalty * (L1_RATIO * np.abs(beta).sum() + (1 - L1_RATIO) / 2 * beta @ beta))


@njit(cache=True, fastmath=True)
def _compute_standardization(x: Samples, rows: Ints, weights: Floats) -> tuple[Samples, Floats, Floats]:
    """Compute the weighted statistics of `x[rows]`, whose `weights` sum to 1.

    Returns:
        Each feature's mean; its reciprocal standard deviation, or 0 if it is constant; and each row's squared norm
        after standardization, plus 1 for the intercept.
    """
    origin = x[rows[0]].astype(np.float64)  # moments about a sample avoid cancellation in the variance
    first_moment, second_moment = np.zeros(x.shape[1]), np.zeros(x.shape[1])
    for i, row in enumerate(rows):
        values, weight = x[row], weights[i]
        for j in range(len(values)):
            first_moment[j] += weight * (values[j] - origin[j])
            second_moment[j] += weight * (values[j] - origin[j]) ** 2
    variance = second_moment - first_moment**2
    inverse_scale = np.where(variance > 1e-30, 1 / np.sqrt(np.maximum(variance, 1e-30)), 0)
    mean, factor = (origin + first_moment).astype(np.float32), inverse_scale.astype(np.float32)
    squared_norms = np.empty(len(rows))
    for i, row in enumerate(rows):
        values, squared_norm = x[row], np.float32(1)
        for j in range(len(values)):
            z = (values[j] - mean[j]) * factor[j]
            squared_norm += z * z
        squared_norms[i] = squared_norm
    return mean, inverse_scale, squared_norms


@njit(cache=True, fastmath=True)
def _compute_logistic_loss(
    x: Samples, rows: Ints, labels: Bools, weights: Floats, mean: Samples, coefficients: Samples, intercept: float
) -> tuple[float, Floats, float, Floats]:
    """Evaluate the logits `(x[rows] - mean) @ coefficients + intercept` in one pass over the data.

    Returns:
        The weighted log-loss, its gradients with respect to `coefficients` and `intercept`, and each row's curvature.
    """
    loss = intercept_gradient = 0.0
    gradient, batch_gradient = np.zeros(x.shape[1]), np.zeros(x.shape[1], np.float32)
    curvatures = np.empty(len(rows))
    for i, row in enumerate(rows):
        values, dot_product = x[row], np.float32(0)
        for j in range(len(values)):
            dot_product += (values[j] - mean[j]) * coefficients[j]
        sign = 1.0 if labels[i] else -1.0
        margin = sign * (dot_product + intercept)
        odds = np.exp(-abs(margin))  # of the less probable label, which cannot overflow
        error_probability = (odds if margin > 0 else 1.0) / (1 + odds)
        loss += weights[i] * (np.log(1 + odds) + max(-margin, 0))
        curvatures[i] = weights[i] * max(error_probability * (1 - error_probability), 1e-5)
        residual = np.float32(-sign * weights[i] * error_probability)
        intercept_gradient += float(residual)
        if error_probability > 1e-9:
            for j in range(len(values)):
                batch_gradient[j] += residual * (values[j] - mean[j])
        if i % 256 == 255:  # limits the rounding error of the float32 sums
            gradient += batch_gradient
            batch_gradient[:] = 0
    return loss, gradient + batch_gradient, intercept_gradient, curvatures


@njit(cache=True, fastmath=True)
def _build_design_matrix(
    x: Samples, rows: Ints, columns: Ints, mean: Samples, inverse_scale: Floats, weights: Floats
) -> tuple[Samples, Floats]:
    """Standardize `rows` x `columns` of `x`, center them, and multiply each row by the square root of its weight.

    Returns:
        The matrix Z, for which Z.T @ Z is the Hessian, and the weighted mean that centering subtracted.
    """
    design, center = np.empty((len(rows), len(columns)), np.float32), np.zeros(len(columns))
    offset, factor = mean[columns], inverse_scale[columns].astype(np.float32)
    column_indices = columns.astype(np.uint32)  # an unsigned index avoids numba's check for negative indices
    for i, row in enumerate(rows):
        values, out = x[row], design[i]
        for j in range(len(out)):  # a separate loop for the gather lets the next one vectorize
            out[j] = values[column_indices[j]]
        for j in range(len(out)):
            out[j] = (out[j] - offset[j]) * factor[j]
            center[j] += weights[i] * out[j]
    center /= weights.sum()
    shift = center.astype(np.float32)
    for i in range(len(rows)):
        out, root_weight = design[i], np.float32(np.sqrt(weights[i]))
        for j in range(len(out)):
            out[j] = (out[j] - shift[j]) * root_weight
    return design, center


@njit(cache=True, fastmath=True)
def _run_coordinate_descent(
    hessian: Samples, gradient: Floats, initial_beta: Floats, penalty: float, tolerance: float
) -> Floats:
    """Return the step from `initial_beta` that minimizes the quadratic model plus the penalty term.

    It stops after the first sweep over the coordinates whose decrease of that objective is about `tolerance` or less.
    """
    beta, model_gradient = initial_beta.copy(), gradient.astype(np.float32)
    for _ in range(MAX_COORDINATE_SWEEPS):
        decrease = 0.0
        for j in range(len(beta)):
            # Soft thresholding gives the exact minimum along coordinate j.
            linear_term = hessian[j, j] * beta[j] - model_gradient[j]
            quadratic_term = hessian[j, j] + (1 - L1_RATIO) * penalty
            change = np.sign(linear_term) * max(abs(linear_term) - L1_RATIO * penalty, 0) / quadratic_term - beta[j]
            if change:
                beta[j] += change
                decrease += quadratic_term * change * change
                hessian_row, change32 = hessian[j], np.float32(change)
                for k in range(len(hessian_row)):
                    model_gradient[k] += change32 * hessian_row[k]
        if decrease < tolerance:
            break
    return beta - initial_beta
