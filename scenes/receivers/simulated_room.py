"""Any microphone in a shoebox room: image sources for the early reflections, and then decaying diffuse noise."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

from ..common.errors import ConfigError
from ..common.hashing import compute_fingerprint
from ..common.types import Array, Bools, Floats, Samples
from ..geometry import compute_lengths, compute_unit_vector, convert_to_cartesian
from ..rooms import EARLY_REFLECTION_DURATION, RT60_DECAY, SPEED_OF_SOUND, ShoeboxRoom
from .ambisonics import encode_directions, generate_foa_noise
from .microphone import RoomReceiver

MAX_SPECULAR_ORDER = 2
"""Reflections of higher orders alternate in sign. With equal signs, dense images would add up at low frequencies."""
WALL_FILTER_DURATION = 0.04
"""Seconds that are reserved for the ringing of walls whose absorption depends on frequency."""


@dataclass(frozen=True)
class SimulatedRoom(RoomReceiver):
    """Each early reflection reaches `microphone` from its own direction. All positions share the late reverberation."""

    room: ShoeboxRoom

    def supports_positions(self, positions: Floats) -> Bools:
        positions = self.resolve_positions(positions)
        return self.room.is_inside(convert_to_cartesian(positions)) & self.microphone.supports_positions(positions)

    def find_position_error(self, azimuth: float, elevation: float = 0, distance: float | None = None) -> str | None:
        distance = self.resolve_distance(distance)
        if self.room.is_inside(compute_unit_vector(azimuth, elevation) * distance):
            return self.microphone.find_position_error(azimuth, elevation, distance)
        source = f"a source at azimuth {azimuth:g}, elevation {elevation:g} and {distance:g} m"
        return f"{source} is outside {self.room.describe()}"

    def compute_early_responses(self, positions: Floats) -> Samples:
        from .path_kernels import find_image_sources  # numba is slow to import

        room, microphone = self.room, self.microphone
        max_detour = SPEED_OF_SOUND * EARLY_REFLECTION_DURATION
        sources = convert_to_cartesian(positions)
        indices, images, orders = find_image_sources(
            sources, np.array(room.size, float), np.array(room.position, float), max_detour
        )
        distances, path_lengths = positions[indices, 2], compute_lengths(images)
        # Rounding is common to all channels, so it does not change directions.
        delays = np.rint((path_lengths - distances) * (self.sample_rate / SPEED_OF_SOUND)).astype(np.int64)
        shape = self.channel_count, round(EARLY_REFLECTION_DURATION * self.sample_rate) + 1 + microphone.tap_count
        all_orders = np.arange(order_count := orders.max(initial=0) + 1)
        signs = np.where(all_orders > MAX_SPECULAR_ORDER, (-1.0) ** all_orders, 1)
        amplitudes = signs[orders] * distances / path_lengths

        if len(room.rt60s) == 1:
            amplitudes *= (room.compute_reflection_coefficients() ** all_orders)[orders]
            responses = np.zeros((len(positions), *shape), np.float32)
            microphone.add_paths(responses, indices, images, amplitudes, delays)
        else:
            responses_by_order = np.zeros((order_count * len(positions), *shape), np.float32)
            microphone.add_paths(responses_by_order, orders * len(positions) + indices, images, amplitudes, delays)
            responses = self._apply_wall_filters(responses_by_order.reshape(order_count, -1, *shape))
        responses[..., : microphone.tap_count] += microphone.compute_early_responses(positions)
        return responses

    def get_late_response(self) -> Samples:
        return _synthesize_late_response(self)

    def compute_late_gains(self, positions: Floats) -> Floats:
        """The field decays while the direct sound travels, but does not otherwise depend on distance."""
        distances = positions[:, 2]
        extra_time = (distances - self.default_distance) / SPEED_OF_SOUND
        return np.asarray(distances * np.exp(-RT60_DECAY / 2 * extra_time / np.mean(self.room.rt60s)))

    def _apply_wall_filters(self, responses_by_order: Samples) -> Samples:
        """Filter the reflections of order n (the first axis) n times, and sum them by Horner's method."""
        tap_count = responses_by_order.shape[-1] + round(WALL_FILTER_DURATION * self.sample_rate)
        fft_size = 2 * next_fast_len(tap_count // 2 + 1, real=True)
        wall_spectrum = _design_wall_filter(self.room, self.sample_rate, fft_size)
        spectra = rfft(responses_by_order[-1], fft_size)
        for responses in responses_by_order[-2::-1]:
            spectra *= wall_spectrum
            spectra += rfft(responses, fft_size)
        return np.asarray(irfft(spectra, fft_size))


class SimulatedRoomFoa(SimulatedRoom):
    """FOA in a room with one RT60. `response` has a separate tail for each position, as stored runs require."""

    def response(self, azimuth: float, elevation: float = 0, distance: float | None = None) -> Samples:
        distance = self.resolve_distance(distance)
        if error := self.find_position_error(azimuth, elevation, distance):
            raise ConfigError(error)
        source = compute_unit_vector(azimuth, elevation) * distance
        (envelope,) = self.room.compute_tail_envelopes(distance, self.sample_rate)
        seed = compute_fingerprint(self.fingerprint, (source.round(6) + 0.0).tolist())  # the sum turns -0 into 0
        response = generate_foa_noise(len(envelope), np.random.default_rng(int(seed, 16))) * envelope

        images, amplitudes = self.room.compute_image_sources(source)
        path_lengths = np.linalg.norm(images, axis=0)
        delays = np.rint((path_lengths - distance) * self.sample_rate / SPEED_OF_SOUND).astype(int)
        gains = encode_directions((images / path_lengths).T).T
        np.add.at(response.T, delays, (gains * amplitudes / path_lengths).T)
        return np.asarray(response * distance, np.float32)


@lru_cache(8)
def _synthesize_late_response(receiver: SimulatedRoom) -> Samples:
    """Return channels x taps, for a source at the default distance with a direct amplitude of 1 / distance."""
    room, sample_rate = receiver.room, receiver.sample_rate
    envelopes = room.compute_tail_envelopes(receiver.default_distance, sample_rate)
    tap_count = envelopes.shape[1]
    noise = receiver.generate_diffuse_noise(tap_count, np.random.default_rng(int(receiver.fingerprint, 16)))
    if len(envelopes) == 1:
        response = noise * envelopes[0]
    else:
        spectra, band_weights = rfft(noise), room.compute_band_weights(rfftfreq(tap_count, 1 / sample_rate))
        response = np.zeros(noise.shape)
        for weights, envelope in zip(band_weights, envelopes, strict=True):
            response += irfft(spectra * weights, tap_count) * envelope
    return np.asarray(response * np.sqrt(receiver.microphone.diffuse_field_power), np.float32)


@lru_cache(8)
def _design_wall_filter(room: ShoeboxRoom, sample_rate: int, fft_size: int) -> Array:
    """Return the minimum-phase spectrum of one reflection, from the real cepstrum. `fft_size` must be even."""
    weights = room.compute_band_weights(rfftfreq(fft_size, 1 / sample_rate))
    cepstrum = irfft(np.log(room.compute_reflection_coefficients()) @ weights)
    cepstrum[1 : fft_size // 2] *= 2
    cepstrum[fft_size // 2 + 1 :] = 0
    return np.asarray(np.exp(rfft(cepstrum)), np.complex64)
