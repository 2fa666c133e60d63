"""The segregation model: the distribution of ITD and ILD for each azimuth, and the soft masks derived from it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy.fft import irfft, next_fast_len, rfft

from ...scenes.common.types import Floats, Samples
from ...scenes.receivers.hrtf import HrirSet
from ..simd import (
    WIDTH,
    allocate_aligned_zeros,
    broadcast_scalar,
    exp,
    load_vector,
    log,
    maximum,
    select_if_greater,
    store_vector,
)
from .frontend import CHANNEL_COUNT, SAMPLE_RATE, Analysis, analyse

MAX_HARMONIC = 15
DIFFUSE_SNRS_DB = (np.inf, 20, 10, 0)
SINGULAR_VALUE_CUTOFF = 1e-3
"""Relative to the largest singular value. It regularizes the full series if the HRIRs cover only frontal azimuths."""
LOG_UNDERFLOW = -745.13
"""A float64 density with a lower logarithm is 0. Where that holds for all streams, the authors' masks are all 0."""
LOG_ZERO = -1e4
"""The finite substitute for the logarithm of a mask of 0."""


@dataclass(frozen=True)
class CueModel:
    """A Gaussian distribution of the cues (ITD in seconds, ILD in dB) in each channel.

    Its mean is a Fourier series in the azimuth, and its covariance does not depend on the azimuth.
    """

    coefficients: Floats
    """Of the series, channels x basis functions x cues."""
    covariance: Floats
    """Channels x cues x cues."""
    uses_full_series: bool = False
    """Whether the basis has all sines and cosines. The paper's has odd sines only, which are front-back symmetric."""

    def compute_means(self, azimuths: ArrayLike) -> Samples:
        """Return the mean cues for `azimuths` in degrees. The shape is that of `azimuths`, then cues x channels."""
        basis = _evaluate_basis(azimuths, self.uses_full_series)
        means = basis @ self.coefficients.transpose(1, 2, 0).reshape(basis.shape[-1], -1)
        return np.asarray(means.reshape(*basis.shape[:-1], 2, CHANNEL_COUNT), np.float32)

    @cached_property
    def density_parameters(self) -> Samples:
        """The covariance as `compute_log_masks` reads it, 4 x channels.

        Rows 0 to 2 are the entries (0, 0), (1, 0) and (1, 1) of the lower triangular whitening matrix. Row 3 is the
        unnormalized log-density below which the density underflows float64.
        """
        whitening = np.linalg.inv(np.linalg.cholesky(self.covariance))
        underflow_limit = LOG_UNDERFLOW + np.log(2 * np.pi * np.sqrt(np.linalg.det(self.covariance)))
        return np.array([whitening[:, 0, 0], whitening[:, 1, 0], whitening[:, 1, 1], underflow_limit], np.float32)

    def compute_masks(self, analysis: Analysis, azimuths: ArrayLike) -> Samples:
        """Return the posterior probability of each of `azimuths` (degrees), frames x channels x streams."""
        means = self.compute_means(np.ravel(azimuths))
        log_masks = allocate_aligned_zeros(len(means), len(analysis.itd), CHANNEL_COUNT)
        compute_log_masks(analysis.itd, analysis.ild, means, self.density_parameters, log_masks)
        return np.exp(log_masks).transpose(1, 2, 0)


@njit(cache=True)
def compute_log_masks(itd: Samples, ild: Samples, means: Samples, parameters: Samples, out: Samples) -> None:
    """Compute the logarithm of each stream's soft mask: the log-softmax of the streams' log-densities.

    The features use the tenth power of a mask, which would underflow without logarithms.

    Args:
        itd: Seconds, frames x channels.
        ild: dB, frames x channels.
        means: The result of `CueModel.compute_means`, streams x cues x channels.
        parameters: `CueModel.density_parameters`.
        out: Receives streams x frames x channels. Further streams are left unchanged.
    """
    if len(means) == 1:
        out[0] = 0
        return
    for frame in range(len(itd)):
        for channel in range(0, CHANNEL_COUNT, WIDTH):
            max_log_density = broadcast_scalar(-1e30)
            normalizer = broadcast_scalar(0)
            for stream in range(len(means)):
                itd_error = load_vector(itd, (frame, channel)) - load_vector(means, (stream, 0, channel))
                ild_error = load_vector(ild, (frame, channel)) - load_vector(means, (stream, 1, channel))
                whitened0 = load_vector(parameters, (0, channel)) * itd_error
                whitened1 = (
                    load_vector(parameters, (1, channel)) * itd_error
                    + load_vector(parameters, (2, channel)) * ild_error
                )
                log_density = -0.5 * (whitened0 * whitened0 + whitened1 * whitened1)
                store_vector(out, (stream, frame, channel), log_density)
                max_log_density = maximum(log_density, max_log_density)
            for stream in range(len(means)):
                normalizer += exp(load_vector(out, (stream, frame, channel)) - max_log_density)
            for stream in range(len(means)):
                log_mask = load_vector(out, (stream, frame, channel)) - max_log_density - log(normalizer)
                underflow_limit = load_vector(parameters, (3, channel))
                store_vector(
                    out,
                    (stream, frame, channel),
                    select_if_greater(max_log_density, underflow_limit, log_mask, LOG_ZERO),
                )


@lru_cache(4)
def fit_cue_model(head: HrirSet, uses_full_series: bool = False) -> CueModel:
    """Fit a `CueModel` by least squares to one second of white noise from each azimuth of `head`.

    The responses of `head` are at `SAMPLE_RATE`. The noise is analyzed in diffuse noise at each of `DIFFUSE_SNRS_DB`.
    """
    rng = np.random.default_rng(0)
    fft_length = next_fast_len(SAMPLE_RATE + head.responses.shape[2], real=True)
    noise_spectra = rfft(rng.standard_normal((len(head.azimuths), 1, fft_length), np.float32))
    sources = irfft(noise_spectra * rfft(head.responses, fft_length), fft_length)[..., :SAMPLE_RATE]
    diffuse_noise = sources.mean(axis=0)
    diffuse_noise /= diffuse_noise.std()

    # The sufficient statistics of a regression on all frames: each azimuth's mean cues, and the covariance about them.
    means = np.empty((len(sources), CHANNEL_COUNT, 2))
    within_scatter = np.zeros((CHANNEL_COUNT, 2, 2))
    for azimuth_index, source in enumerate(sources):
        # A random circular shift decorrelates the background noise of different azimuths.
        background = np.roll(diffuse_noise, rng.integers(SAMPLE_RATE), axis=1) * source.std()
        analyses = [analyse((source + background * 10 ** (-snr_db / 20)).T) for snr_db in DIFFUSE_SNRS_DB]
        cues_by_snr = [np.stack([analysis.itd.T, analysis.ild.T], axis=1) for analysis in analyses]
        cues = np.concatenate(cues_by_snr, axis=2, dtype=float)  # channels x cues x frames
        means[azimuth_index] = cues.mean(axis=2)
        deviations = cues - means[azimuth_index, ..., None]
        within_scatter += deviations @ deviations.transpose(0, 2, 1) / cues.shape[2]

    # Subscripts: a is the azimuth, b the basis function, c the channel, and p and q are cues.
    basis = _evaluate_basis(head.azimuths, uses_full_series)
    pseudoinverse = np.linalg.pinv(basis, SINGULAR_VALUE_CUTOFF if uses_full_series else None)
    coefficients = np.einsum("ba,acq->cbq", pseudoinverse, means)
    residuals = means - np.einsum("ab,cbq->acq", basis, coefficients)
    covariance = (within_scatter + np.einsum("acp,acq->cpq", residuals, residuals)) / len(sources)
    variance_floor = np.diag([1e-18, 1e-9])  # with two identical ears, the covariance would be singular
    return CueModel(coefficients, covariance + variance_floor, uses_full_series)


def _evaluate_basis(azimuths: ArrayLike, uses_full_series: bool) -> Floats:
    """Return the constant, the sines and any cosines of `azimuths` (degrees), along a new last axis."""
    harmonics = np.arange(1, MAX_HARMONIC + 1, 1 if uses_full_series else 2)
    angles = np.radians(azimuths)[..., None] * harmonics
    sinusoids = [np.sin(angles), np.cos(angles)] if uses_full_series else [np.sin(angles)]
    return np.concatenate([np.ones_like(angles[..., :1]), *sinusoids], axis=-1)
