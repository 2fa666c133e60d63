"""A reference implementation of the binaural pipeline in float64 NumPy and SciPy, written formula by formula.

It shares no arithmetic and no constants with the package. The tests use it as an oracle, and binaural.py as the speed
baseline. Signals are channels x samples at 16 kHz, times are in seconds, and azimuths are in degrees.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import butter, fftconvolve, lfilter, sosfilt

from seldbench.scenes.common.hashing import compute_fingerprint

SAMPLE_RATE = 16000
EPSILON = 2.0**-52
COUNT_NAMES = (
    *("present", "right_hits", "detected", "sole_hits", "excess", "azimuth_error"),
    *("pp", "pp_alarms", "absent", "absent_alarms", "npp", "npp_alarms"),
)


class Event(NamedTuple):
    onset: float
    offset: float
    label: str
    source: int
    """0 for the target."""


def wrap_azimuth(degrees):
    return 180 - (180 - np.asarray(degrees, float)) % 360


def split_frames(signal, frame_length, hop_length):
    """Replace the last axis by frames x samples."""
    return sliding_window_view(signal, frame_length, axis=-1)[..., ::hop_length, :]


# Rendering


def compute_levels(signal, frame_length):
    """Return the level in dB every 10 ms, channels x frames."""
    return 10 * np.log10((split_frames(signal, frame_length, 160) ** 2).mean(axis=-1) + EPSILON)


def compute_active_power(ears):
    """Return the power of both ears together, while either is within 40 dB of its 98th percentile."""
    ears = ears - ears.mean(axis=1, keepdims=True)
    levels = compute_levels(ears, 800)
    is_active = (levels - np.percentile(levels, 98, axis=1, method="hazen", keepdims=True) > -40).any(axis=0)
    is_active[1:] |= is_active[:-1].copy()
    nearest_frame = np.clip(np.floor(np.arange(ears.shape[1]) / 160 + 0.5).astype(int) - 1, 0, len(is_active) - 1)
    return (ears[:, is_active[nearest_frame]] ** 2).sum(axis=0).mean()


def spatialize_sound(mixer, sound, azimuth, padding_seconds):
    # Padding follows the convolution. Otherwise the gain control and the tenth root would amplify the FFT's rounding
    # noise in the silence.
    dry = mixer.bank.read_samples(sound).astype(float)
    wet = fftconvolve(dry[None], mixer.receiver.response(azimuth).astype(float), axes=1)
    padding = round(padding_seconds * SAMPLE_RATE)
    return np.pad(wet, [(0, 0), (padding, padding)])[:, : len(dry) + 2 * padding]


def shift_events(sound, start_time, source):
    return [Event(start_time + onset, start_time + offset, label, source) for onset, offset, label in sound.events]


def has_same_class_overlap(new_events, events):
    return any(a.label == b.label and a.onset <= b.offset and b.onset <= a.offset for a in new_events for b in events)


def render_scene(mixer, azimuths, snrs_db, target):
    """Return the mixture, the track of each source, the events, and the onset and offset of each block."""
    seed = int(compute_fingerprint(mixer.seed, list(wrap_azimuth(azimuths)), target.file), 16)
    rng = np.random.default_rng(seed)

    # The target repeats until the clip has the minimum duration.
    track, events = np.zeros((2, 0)), []
    target_signal = spatialize_sound(mixer, target, azimuths[0], 0.5)
    while not track.size or track.shape[1] / SAMPLE_RATE < mixer.min_seconds - 0.01:
        events += shift_events(target, track.shape[1] / SAMPLE_RATE + 0.5, 0)
        track = np.hstack([track, target_signal])
    tracks = [track]
    sample_count = track.shape[1]

    # Each distractor is a sequence of random sounds from the target's fold, all at the same power.
    candidates = [sound for sound in mixer.bank.sounds if sound.fold == target.fold]
    for source, (azimuth, snr_db) in enumerate(zip(azimuths[1:], snrs_db, strict=True), 1):
        track = np.zeros((2, 0))
        while track.shape[1] < sample_count:
            for index in rng.permutation(len(candidates)):
                new_events = shift_events(candidates[index], track.shape[1] / SAMPLE_RATE + 0.25, source)
                if not has_same_class_overlap(new_events, events):
                    break
            signal = spatialize_sound(mixer, candidates[index], azimuth, 0.25)
            if track.size:
                signal *= np.sqrt(compute_active_power(track) / compute_active_power(signal))
            track = np.hstack([track, signal])
            events += new_events
        track = track[:, :sample_count]
        tracks.append(
            track * np.sqrt(compute_active_power(tracks[0]) / compute_active_power(track) / 10 ** (snr_db / 10))
        )

    mixture = sum(tracks)
    duration = sample_count / SAMPLE_RATE
    events = [event._replace(offset=min(event.offset, duration)) for event in events if event.onset < duration]
    blocks = [(duration - step / 3 - 0.5, duration - step / 3) for step in range(int(duration * 3) + 1)]
    blocks = [(onset, offset) for onset, offset in reversed(blocks) if onset > -1e-9]
    return mixture / np.sqrt((mixture**2).mean(axis=1).max()), tracks, events, blocks


def compute_source_activity(tracks, blocks):
    """Return whether each source is within 40 dB of the target's 98th percentile, blocks x sources."""
    reference_level = np.percentile(compute_levels(tracks[0], 320), 98, axis=1, method="hazen").mean()
    powers = np.array([(10 ** ((compute_levels(track, 320) - reference_level) / 10)).mean(axis=0) for track in tracks])
    frame_times = (np.arange(powers.shape[1]) + 1) / 100
    frame_masks = [(frame_times > onset - 1e-9) & (frame_times < offset + 1e-9) for onset, offset in blocks]
    return np.array([powers[:, frame_mask].mean(axis=1) > 1e-4 for frame_mask in frame_masks])


def compute_streams(azimuths, is_active):
    """Return one block's stream azimuths. Active sources within 2.5° merge, and a silent block has a stream at 0°."""
    clusters = []
    for azimuth in sorted(wrap_azimuth(azimuths)[is_active]):
        if clusters and azimuth - clusters[-1][-1] <= 2.5:
            clusters[-1].append(azimuth)
        else:
            clusters.append([azimuth])
    return [np.mean(cluster) for cluster in clusters] or [0.0]


# Front end


def compute_center_frequencies(channel_count):
    erb_rates = np.linspace(9.265 * np.log(1 + 80 / 228.8455), 9.265 * np.log(1 + 8000 / 228.8455), channel_count)
    return 228.8455 * (np.exp(erb_rates / 9.265) - 1)


def compute_envelopes(ears, channel_count):
    """Return the half-wave rectified output of a gammatone filter bank, channels x ears x samples."""
    envelopes = []
    for frequency in compute_center_frequencies(channel_count):
        radius = np.exp(-2 * np.pi * 1.018 * (24.7 + 0.108 * frequency) / SAMPLE_RATE)
        section = [1 - radius, 0, 0, 1, -radius * np.exp(-2j * np.pi * frequency / SAMPLE_RATE), 0]
        envelopes.append(np.maximum(2 * sosfilt([section] * 4, ears).real, 0))
    return np.array(envelopes)


def apply_leaky_integrator(signal, time_constant):
    decay = np.exp(-1 / (time_constant * SAMPLE_RATE))
    return lfilter([1 - decay], [1, -decay], signal)


def compute_ams(ears):
    """Return the amplitude modulation spectrogram, frames x channels x bands x ears."""
    decimated = compute_envelopes(ears, 16)[..., ::4]
    edges = np.array([np.sqrt(5) - 1, np.sqrt(5) + 1]) / 2
    filters = [butter(1, 2, fs=4000), *(butter(1, 2**n * edges, "bandpass", fs=4000) for n in range(2, 9))]
    ams = np.array([split_frames(np.abs(lfilter(b, a, decimated)), 512, 128).mean(axis=-1) for b, a in filters])
    return ams.transpose(3, 1, 0, 2)


def compute_itd(left, right):
    """Return the interpolated lag of the largest cross-correlation, for channels x frames x samples of each ear."""
    padded = np.pad(left, [(0, 0), (0, 0), (18, 18)])
    correlation = np.stack([np.einsum("cfn,cfn->cf", padded[..., lag : lag + 320], right) for lag in range(37)], -1)
    correlation /= EPSILON + np.sqrt((left**2).sum(axis=-1) * (right**2).sum(axis=-1))[..., None]
    index = correlation.argmax(axis=-1)[..., None]
    before, peak, after = (np.take_along_axis(correlation, np.clip(index + step, 0, 36), -1) for step in (-1, 0, 1))
    with np.errstate(all="ignore"):
        fraction = np.where((index == 0) | (index == 36), 0, (before - after) / (2 * (before - 2 * peak + after)))
    return (index - 18 + fraction)[..., 0] / SAMPLE_RATE


def analyse(ears):
    """Return the ratemap, AMS, ITD and ILD of `ears` (2 x samples), with the axes of the package's `Analysis`."""
    ears = ears / (np.sqrt(apply_leaky_integrator(ears**2, 4)).max(axis=0) + 1e-8)
    envelopes = compute_envelopes(ears, 32)
    window = np.hanning(320)
    ratemap = ((split_frames(apply_leaky_integrator(envelopes, 0.008), 320, 160) * window) ** 2).mean(axis=-1)
    left, right = (split_frames(envelopes[:, ear], 320, 160) * window for ear in (0, 1))
    ild = 10 * np.log10(((right**2).mean(axis=-1) + EPSILON) / ((left**2).mean(axis=-1) + EPSILON))
    return ratemap.transpose(2, 0, 1), compute_ams(ears), compute_itd(left, right).T, ild.T


# Masks and features


def compute_masks(itd, ild, cue_model, azimuths):
    """Return the soft masks, streams x frames x channels."""
    if len(azimuths) == 1:
        return np.ones((1, *itd.shape))
    covariance = cue_model.covariance
    densities = []
    for azimuth in azimuths:
        basis = np.array([1, *np.sin(np.radians(azimuth) * np.arange(1, 16, 2))])
        residuals = np.stack([itd, ild], axis=-1) - np.einsum("b,cbq->cq", basis, cue_model.coefficients)
        squared_distances = np.einsum("fcp,cpq,fcq->fc", residuals, np.linalg.inv(covariance), residuals)
        densities.append(np.exp(-squared_distances / 2 - np.log(2 * np.pi * np.sqrt(np.linalg.det(covariance)))))
    total = sum(densities)
    return np.array(densities) / np.where(total > 0, total, 1)


def compute_spectral_descriptors(power):
    """Return frames x 14 descriptors for `power`, frames x channels."""
    epsilon = 1e-15
    frequencies = compute_center_frequencies(32)
    total, mean = power.sum(axis=1), power.mean(axis=1)
    probabilities = power / (total[:, None] + epsilon)
    centroid = probabilities @ frequencies
    levels = 10 * np.log10(power + epsilon)
    z = (power - mean[:, None]) / (power.std(axis=1, ddof=1, keepdims=True) + epsilon)
    previous = np.r_[0, : len(power) - 1]
    norms = np.linalg.norm(power, axis=1)
    with np.errstate(divide="ignore"):
        geometric_mean = np.exp(np.log(power).mean(axis=1))
    slopes = (power[:, 1:] - power[:, :1]) / np.arange(1, 32)
    descriptors = {
        "centroid": centroid / 8000,
        "crest": power.max(axis=1) / (mean + epsilon),
        "spread": np.sqrt(((frequencies - centroid[:, None]) ** 2 * probabilities).sum(axis=1)) / 8000,
        "entropy": -(probabilities * np.log(probabilities + epsilon)).sum(axis=1) / np.log(32),
        "brightness": probabilities[:, frequencies > 1500].sum(axis=1),
        "high-frequency content": probabilities @ frequencies**2,
        "decrease": slopes.sum(axis=1) / (power[:, 1:].sum(axis=1) + epsilon),
        "flatness": geometric_mean / (mean + epsilon),
        "flux": np.sqrt(((levels - levels[previous]) ** 2).mean(axis=1)),
        "kurtosis": (z**4).mean(axis=1) - 3,
        "skewness": (z**3).mean(axis=1),
        "irregularity": np.sqrt((np.diff(levels, axis=1) ** 2).mean(axis=1)),
        "rolloff": frequencies[((power + 1e-10).cumsum(axis=1) > 0.8 * total[:, None]).argmax(axis=1)] / 8000,
        "variation": 1 - (power * power[previous]).sum(axis=1) / (norms * norms[previous] + epsilon),
    }
    return np.column_stack(list(descriptors.values()))


def compute_l_moments(table, moment_count=2):
    """Return the first `moment_count` of (λ1, λ2, τ3) of each column, concatenated by column."""
    sorted_table = np.sort(table, axis=0)
    n = len(table)
    rank = np.arange(n)
    b0 = sorted_table.mean(axis=0)
    b1 = rank / (n - 1) @ sorted_table / n
    b2 = rank * (rank - 1) / ((n - 1) * (n - 2)) @ sorted_table / n
    has_scale = (sorted_table[0] < sorted_table[-1]) & (2 * b1 != b0)
    tau3 = np.divide(6 * b2 - 6 * b1 + b0, 2 * b1 - b0, out=np.zeros_like(b0), where=has_scale)
    return np.column_stack([b0, 2 * b1 - b0, tau3][:moment_count]).ravel()


def summarize_over_time(table, moment_count):
    """Return `moment_count` L-moments of the columns, and two each of their first and second differences."""
    differences = [compute_l_moments(np.diff(table, order, axis=0)) for order in (1, 2)]
    return np.concatenate([compute_l_moments(table, moment_count), *differences])


def compute_feature_vector(ratemap, ams, mask=None, stream_count=None):
    """Return the features of 50 ratemap frames and 16 AMS frames: fullstream, or segregated if there is a `mask`."""
    if mask is not None:
        gain = mask**10
        ratemap = ratemap * gain[..., None]
        ams_gain = np.array([np.interp(1 + 3.2 * np.arange(16), np.arange(50), channel) for channel in gain.T]).T
        ams_gain = np.array(
            [np.interp(compute_center_frequencies(16), compute_center_frequencies(32), frame) for frame in ams_gain]
        )
        ams = ams * ams_gain[..., None, None]
    roots = [ratemap[..., ear] ** 0.1 for ear in (0, 1)]
    scaled_roots = [root * (0.5 / np.median(root[root > 0.01]) if (root > 0.01).any() else 1) for root in roots]
    modulation = (ams**0.1).mean(axis=-1).transpose(0, 2, 1).reshape(16, 128)
    return np.concatenate(
        [
            summarize_over_time(sum(scaled_roots) / 2, 3),
            summarize_over_time(modulation, 2),
            [] if mask is None else [stream_count],
            summarize_over_time(compute_spectral_descriptors(ratemap.mean(axis=-1)), 3),
        ]
    )


def compute_block_features(analysis, block, cue_model, streams):
    """Return the fullstream vector of `block` (onset, offset), and the segregated vector of each of its `streams`."""
    ratemap, ams, itd, ild = analysis
    center_time = sum(block) / 2
    start = int(np.clip(np.floor((center_time - 0.255) * 100 + 0.5 + 1e-6), 0, len(ratemap) - 50))
    ams_start = int(np.clip(np.floor((center_time - 0.304) * 31.25 + 0.5 + 1e-6), 0, len(ams) - 16))
    frames = slice(start, start + 50)
    ratemap, ams = ratemap[frames], ams[ams_start : ams_start + 16]
    masks = compute_masks(itd[frames], ild[frames], cue_model, streams)
    segregated = [compute_feature_vector(ratemap, ams, mask, len(streams)) for mask in masks]
    return compute_feature_vector(ratemap, ams), segregated


# Labels and counts


def compute_coverage(intervals, block):
    """Return the overlap of the merged `intervals` with `block`, divided by the shorter of their durations."""
    merged = []
    for onset, offset in sorted(intervals):
        if merged and onset <= merged[-1][1] + 1e-9:
            merged[-1][1] = max(merged[-1][1], offset)
        else:
            merged.append([onset, offset])
    total_overlap = total_duration = 0
    for onset, offset in merged:
        overlap = min(offset, block[1]) - max(onset, block[0])
        if overlap > 1e-9:
            total_overlap += overlap
            total_duration += offset - onset
    return total_overlap / min(0.5, total_duration) if total_overlap else 0


def count_block(is_present, decisions, azimuth_errors):
    """Return the counts of one block and class, from the decision and the azimuth error of each stream."""
    positive_count = int(decisions.sum())
    if not is_present:
        return {"absent": 1, "absent_alarms": positive_count > 0, "npp": len(decisions), "npp_alarms": positive_count}
    target_hit = int(decisions[azimuth_errors.argmin()])
    counts = {
        "present": 1,
        "right_hits": target_hit,
        "pp": len(decisions) - 1,
        "pp_alarms": positive_count - target_hit,
    }
    if positive_count:
        counts["detected"] = 1
        counts["sole_hits"] = target_hit and positive_count == 1
        counts["excess"] = positive_count - 1
        counts["azimuth_error"] = azimuth_errors[decisions].mean()
    return counts


def count_decisions(classes, azimuths, events, blocks, source_activity, streams, decisions):
    """Return a dict of `COUNT_NAMES` for each class. `decisions` is indexed by block, stream and class."""
    counts = [dict.fromkeys(COUNT_NAMES, 0) for _ in classes]
    for block_index, block in enumerate(blocks):
        active_count = source_activity[block_index].sum()
        azimuth_errors = np.abs(wrap_azimuth(np.subtract(streams[block_index], azimuths[0])))
        for class_index, label in enumerate(classes):
            class_events = [event for event in events if event.label == label]
            target_coverage = compute_coverage([event[:2] for event in class_events if event.source == 0], block)
            distractor_coverage = compute_coverage([event[:2] for event in class_events if event.source > 0], block)
            is_ambiguous = distractor_coverage > 0 or 0 < target_coverage < 0.75 - 1e-9
            has_inactive_source = 0 < active_count < len(azimuths) or (target_coverage > 0 and active_count == 0)
            if is_ambiguous or has_inactive_source:
                continue
            class_decisions = decisions[block_index][:, class_index]
            for name, value in count_block(target_coverage > 0, class_decisions, azimuth_errors).items():
                counts[class_index][name] += value
    return counts


def apply_detectors(system, vectors):
    return np.array(vectors) @ system.weights[:-1] + system.weights[-1] > 0


def evaluate_clip(mixer, scene, target, segregated, fullstream):
    """Render one clip, apply the two trained systems, and return the result of `count_decisions` for each."""
    mixture, tracks, events, blocks = render_scene(mixer, scene.azimuths, scene.snrs_db, target)
    source_activity = compute_source_activity(tracks, blocks)
    analysis = analyse(mixture)
    streams = [compute_streams(scene.azimuths, is_active) for is_active in source_activity]
    segregated_decisions, fullstream_decisions = [], []
    for block, block_streams in zip(blocks, streams, strict=True):
        mixture_vector, stream_vectors = compute_block_features(analysis, block, segregated.cue_model, block_streams)
        segregated_decisions.append(apply_detectors(segregated, stream_vectors))
        fullstream_decisions.append(apply_detectors(fullstream, [mixture_vector]))
    truth = (mixer.bank.classes, scene.azimuths, events, blocks, source_activity)
    return (
        count_decisions(*truth, streams, segregated_decisions),
        count_decisions(*truth, [[0.0]] * len(blocks), fullstream_decisions),
    )
