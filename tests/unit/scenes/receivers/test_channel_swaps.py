import numpy as np
import pytest
from receiver_cases import OPEN_ARRAY, create_receiver, to_vector

from seldbench.scenes.receivers.array_geometry import MicrophoneArray
from seldbench.scenes.receivers.channel_swaps import list_channel_swaps
from seldbench.scenes.synthesis.spatializer import Source, Spatializer

SQUARE = MicrophoneArray(positions=[[0.1, 0, 0.02], [0, 0.1, 0.02], [-0.1, 0, 0.02], [0, -0.1, 0.02], [0, 0, 0]])


@pytest.mark.parametrize(
    ("audio_format", "array", "swap_count"),
    [("foa", None, 16), ("mic", None, 8), ("mic", SQUARE, 8), ("mic", OPEN_ARRAY, 1), ("stereo", None, 2)],
)
def test_swap_equals_rendering_the_transformed_scene(audio_format, array, swap_count):
    spatializer = Spatializer(create_receiver(audio_format, array=array))
    signal = np.random.default_rng(0).standard_normal(4000, np.float32)
    positions = np.array([[20, 10, 1], [24, 15, 1.1], [28, 20, 1.2]])
    audio = spatializer.mix([Source(0, signal, positions)], 4200).T
    swaps = list_channel_swaps(audio_format, array)
    assert len({(swap.order, swap.signs) for swap in swaps}) == swap_count
    assert np.array_equal(swaps[0].transform_audio(audio), audio)
    for swap in swaps:
        directions = swap.transform_directions(positions[:, 0], positions[:, 1])
        expected = spatializer.mix([Source(0, signal, np.column_stack([*directions, positions[:, 2]]))], 4200).T
        assert np.abs(swap.transform_audio(audio) - expected).max() < 1e-5
        assert to_vector(*positions.T[:2]) @ swap.matrix.T == pytest.approx(to_vector(*directions))


def test_binaural_swap_mirrors_the_source():
    head, (_, swap) = create_receiver("binaural"), list_channel_swaps("binaural")
    swapped, mirrored = swap.transform_audio(head.response(40).T), head.response(*swap.transform_directions(40, 0)).T
    assert np.array_equal(np.square(swapped).sum(axis=0).argsort(), np.square(mirrored).sum(axis=0).argsort())
    assert np.abs(swapped).argmax(axis=0) == pytest.approx(np.abs(mirrored).argmax(axis=0), abs=2)
