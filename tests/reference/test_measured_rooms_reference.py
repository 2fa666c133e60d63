import numpy as np
import pytest
from receiver_cases import create_receiver, measure_intensity_error

from seldbench.scenes.common.errors import DataError
from seldbench.scenes.rooms import Room
from seldbench.scenes.synthesis.spatializer import Source, Spatializer


@pytest.mark.parametrize("name", ["AudioBooth", "Vislab", "MainChurch", "OldChurch"])
def test_intensity_vector_in_s3a_room_matches_label(shared, name):
    receiver = create_receiver("foa", Room(file=str(shared / "data/s3a" / name), normalisation="fuma"))
    signal, errors = np.random.default_rng(0).standard_normal(12_000, np.float32), []
    for position in receiver.resolve_positions(receiver.measured_positions + np.array([8, 0, 0])):
        audio = Spatializer(receiver).mix([Source(0, signal, position[None])], len(signal))
        errors.append(measure_intensity_error(audio, *position[:2]))
    assert np.median(errors) < 15


def test_s3a_read_as_sn3d_is_rejected(shared):
    with pytest.raises(DataError, match="it matches `normalisation: fuma`"):
        create_receiver("foa", Room(file=str(shared / "data/s3a/OldChurch")))
