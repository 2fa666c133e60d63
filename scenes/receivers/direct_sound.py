"""Check the direct sound of every response of a measured set against its declared position."""

from typing import NamedTuple

import numpy as np

from ..common.errors import DataError, raise_if_errors
from ..common.types import Array, Floats, Samples
from ..geometry import (
    compute_unit_vectors,
    convert_to_cartesian,
    convert_to_spherical,
    create_sphere_grid,
)
from ..rooms import SPEED_OF_SOUND
from .foa_formats import (
    ANALYSIS_SAMPLE_RATE,
    CONVENTIONS,
    MAX_DIRECTION_ERROR,
    compute_intensity,
    convert_to_sn3d,
    diagnose_direct_sound,
    find_direct_sound_error,
)
from .measured_response import align_response, find_arrival
from .microphone import Microphone
from .response_sets import ResponseSet

EXCERPT_MARGIN = 0.025
"""Seconds that are kept on each side of an arrival. Sound crosses the largest array in less."""
DIRECT_SOUND_MARGIN = 0.001
"""Seconds on each side of the direct sound's arrivals that are analysed."""
HEAD_RADIUS = 0.13
"""Metres: the radius of an open array that has the time differences of a large head."""
GRID_SIZE = 1500
MAX_FREQUENCY = 3500
"""Hz."""
MAX_RADIUS_IN_WAVELENGTHS = 1.3
"""At higher frequencies the main lobe of an array would be too narrow for the grid."""
FREQUENCY_COUNT = 32
MIN_RELATIVE_SCORE = 0.95
"""A direction fits a response if its steered power reaches this fraction of the best direction's."""
MAX_BATCH_VALUES = 2**21
MAX_ERROR_COUNT = 3
POSITION_ADVICE = "the positions (0° is ahead, 90° is left, and elevation is positive up)"

type Excerpt = tuple[Samples, int]
"""Channels x taps around the direct sound, and the sample rate."""


class ValidatedSet(NamedTuple):
    positions: Floats
    normalisation: str | None
    """The FOA convention, or None if the responses have the channels of the microphone."""


def validate_response_set(responses: ResponseSet, microphone: Microphone) -> ValidatedSet:
    """Determine the format and the positions of `responses`. Raise DataError if their direct sound contradicts them.

    They must be FOA, or have the channels of `microphone`.
    """
    excerpts = _read_excerpts(responses)
    channel_count = len(excerpts[0][0])
    is_ambisonic = channel_count >= 4 and (channel_count**0.5).is_integer()
    may_be_native = not responses.normalisation and microphone.audio_format != "foa"
    is_native = may_be_native and channel_count == microphone.channel_count
    if is_ambisonic:
        direct_sounds = [_extract_foa_direct_sound(*excerpt) for excerpt in excerpts]
        if not is_native or _fits_any_foa_convention(direct_sounds, responses.candidate_positions):
            return _validate_foa(responses, direct_sounds)
    if not is_native:
        alternative = f", or the {microphone.channel_count} of {microphone.name}" if may_be_native else ""
        raise DataError(f"{responses.path}: has {channel_count} channel(s); expected the 4 of FOA{alternative}")
    return _validate_native(responses, excerpts, microphone)


def _read_excerpts(responses: ResponseSet) -> list[Excerpt]:
    excerpts: list[Excerpt] = []
    for index, (channels, sample_rate) in enumerate(
        responses.read_responses(range(len(responses.candidate_positions[0])))
    ):
        if excerpts and len(channels) != len(excerpts[0][0]):
            raise DataError(
                f"{responses.describe_response(index)}: has {len(channels)} channel(s), but "
                f"{responses.describe_response(0)} has {len(excerpts[0][0])}"
            )
        if not channels[0].any():
            raise DataError(f"{responses.describe_response(index)}: the first channel is silent")
        margin, arrival = round(EXCERPT_MARGIN * sample_rate), find_arrival(channels)
        excerpts.append((channels[:, max(0, arrival - margin) : arrival + margin].copy(), sample_rate))
    return excerpts


def _extract_foa_direct_sound(channels: Samples, sample_rate: int) -> Floats:
    response, direct_sound = align_response(channels[:4], sample_rate, ANALYSIS_SAMPLE_RATE, slice(1))
    return response[:, direct_sound].copy()


def _fits_any_foa_convention(direct_sounds: list[Floats], candidate_positions: list[Floats]) -> bool:
    return any(
        not any(
            diagnose_direct_sound(convert_to_sn3d(direct_sound, name), (azimuth, elevation))
            for direct_sound, (azimuth, elevation, _) in zip(direct_sounds, positions, strict=True)
        )
        for name in CONVENTIONS
        for positions in candidate_positions
    )


def _validate_foa(responses: ResponseSet, direct_sounds: list[Floats]) -> ValidatedSet:
    normalisation = (responses.normalisation or "sn3d").lower()
    intensities = np.array([compute_intensity(convert_to_sn3d(sound, normalisation)) for sound in direct_sounds])
    positions = max(responses.candidate_positions, key=lambda rows: np.vdot(compute_unit_vectors(rows), intensities))
    advice = f"check {POSITION_ADVICE}"
    errors = [
        f"{responses.describe_response(index)}: {error}"
        for index, (azimuth, elevation, _) in enumerate(positions)
        if (error := find_direct_sound_error(direct_sounds[index], normalisation, (azimuth, elevation), advice))
    ]
    raise_if_errors(errors, DataError, max_count=MAX_ERROR_COUNT)
    return ValidatedSet(positions, normalisation)


def _validate_native(responses: ResponseSet, excerpts: list[Excerpt], microphone: Microphone) -> ValidatedSet:
    if microphone.channel_count == 1:
        return ValidatedSet(responses.candidate_positions[0], None)
    estimates = [_estimate_directions(excerpts, positions, microphone) for positions in responses.candidate_positions]
    cosines = [
        np.vecdot(estimate, compute_unit_vectors(positions)).clip(-1, 1)
        for estimate, positions in zip(estimates, responses.candidate_positions, strict=True)
    ]
    best = int(np.argmax(np.sum(cosines, axis=1)))
    positions, angles = responses.candidate_positions[best], np.degrees(np.arccos(cosines[best]))
    measured = convert_to_spherical(estimates[best])
    errors = [
        f"{responses.describe_response(int(index))}: for {microphone.name}, the direct sound comes from about azimuth "
        f"{measured[index, 0]:z.0f}°, elevation {measured[index, 1]:z.0f}°, which is {angles[index]:.0f}° from the "
        f"declared azimuth {positions[index, 0]:g}°, elevation {positions[index, 1]:g}°; correct the order of the "
        f"channels or {POSITION_ADVICE}, or set `normalisation` if the responses are FOA"
        for index in np.flatnonzero(angles > MAX_DIRECTION_ERROR)
    ]
    raise_if_errors(errors, DataError, max_count=MAX_ERROR_COUNT)
    return ValidatedSet(positions, None)


def _estimate_directions(excerpts: list[Excerpt], positions: Floats, microphone: Microphone) -> Floats:
    """Return a unit vector for each excerpt, by steered response power with the phase transform.

    Two ears or a planar array cannot tell all directions apart. So if a direction within the tolerance of the declared
    one fits, the result is the nearest such direction, and otherwise the one that fits best.
    """
    radius = max(microphone.clip_array.radius, 1e-3) if microphone.clip_array else HEAD_RADIUS
    max_frequency = min(MAX_FREQUENCY, MAX_RADIUS_IN_WAVELENGTHS * SPEED_OF_SOUND / radius)
    frequencies = np.linspace(max_frequency / 10, max_frequency, FREQUENCY_COUNT)

    def compute_phasors(channels: Samples, sample_rate: int) -> Array:
        """Return frequencies x channels: the phases of the direct sound, as complex numbers of magnitude 1."""
        arrival, margin = find_arrival(channels), round(DIRECT_SOUND_MARGIN * sample_rate)
        spread = round(3 * radius / SPEED_OF_SOUND * sample_rate)
        window = channels[:, max(0, arrival - margin) : arrival + spread + margin]
        times = np.arange(window.shape[1]) / sample_rate
        return np.sign(np.exp(-2j * np.pi * np.outer(frequencies, times)) @ window.T).astype(np.complex64)

    def compute_steering_vectors(points: Floats) -> Array:
        models = microphone.compute_path_responses(points)
        return np.array([compute_phasors(model, microphone.sample_rate) for model in models]).conj()

    grid, declared = create_sphere_grid(GRID_SIZE), compute_unit_vectors(positions)
    grid_steering = compute_steering_vectors(grid * np.median(positions[:, 2])).transpose(1, 2, 0).copy()
    estimates = np.empty_like(declared)
    batch_size = MAX_BATCH_VALUES // (GRID_SIZE * FREQUENCY_COUNT)
    for start in range(0, len(excerpts), batch_size):
        rows = slice(start, start + batch_size)
        phasors = np.array([compute_phasors(*excerpt) for excerpt in excerpts[rows]])
        declared_sums = (phasors * compute_steering_vectors(convert_to_cartesian(positions[rows]))).sum(axis=2)
        sums = np.concatenate([declared_sums.T[..., None], phasors.transpose(1, 0, 2) @ grid_steering], axis=2)
        scores = np.square(np.abs(sums)).mean(axis=0) - microphone.channel_count  # random phases score 0
        for row, row_scores in enumerate(scores, start):
            directions = np.vstack([declared[row], grid])
            cosines = np.where(row_scores >= MIN_RELATIVE_SCORE * row_scores.max(), directions @ declared[row], -1)
            is_near = cosines.max() >= np.cos(np.radians(MAX_DIRECTION_ERROR))
            estimates[row] = directions[cosines.argmax() if is_near else row_scores.argmax()]
    return estimates
