import pandas as pd
import pytest

from seldbench.scenes.catalogue import CATALOGUE_DIRECTORY, Scene, list_scenes, load_catalogue
from seldbench.scenes.common.errors import InputError
from seldbench.scenes.common.yaml_config import YamlDocument


def load_text(tmp_path, text):
    (path := tmp_path / "mine.yaml").write_text(text)
    return load_catalogue(path)


def test_default_catalogue_has_published_scene_counts():
    scenes = pd.DataFrame(list_scenes("trowitzsch2019"))
    assert scenes["scene"].tolist() == list(range(1, 469))
    assert scenes["n_sources"].value_counts().to_dict() == {1: 3, 2: 135, 3: 240, 4: 90}
    assert scenes["weight"].value_counts().to_dict() == {1: 68, 2: 365, 4: 35}
    modes = {"bisecting": 120, "target@0": 110, "ear-centered": 105, "front-left": 115}
    assert scenes["mode"].value_counts().to_dict() == modes
    assert len(list_scenes("trowitzsch2019", "train")) == 80


SCENE_CATALOGUE_PATHS = [
    path for path in sorted(CATALOGUE_DIRECTORY.glob("*.yaml")) if "edition" not in YamlDocument.read(path).data
]


@pytest.mark.parametrize("path", SCENE_CATALOGUE_PATHS, ids=lambda path: path.stem)
def test_bundled_catalogues_load_by_name(path):
    catalogue = load_catalogue(path.stem)
    assert catalogue.test
    assert catalogue.train


@pytest.mark.parametrize(
    ("azimuths", "mode"),
    [
        ((30,), None),
        ((180, -180), None),
        ((30, -10, -170), "bisecting"),
        ((0, 30), "target@0"),
        ((-60, -120), "ear-centered"),
        ((0, 180), "ear-centered"),
        ((30, -30, 180), "front-left"),
    ],
)
def test_mode_is_derived_from_azimuths(azimuths, mode):
    assert Scene(1, azimuths, ()).mode == mode


def test_grid_crosses_factors_and_lists_single_source_once(tmp_path):
    catalogue = load_text(
        tmp_path, "test:\n- grid: {n_sources: [1, 3], target: 170, spread: [10, 20]}\n  snr_db: [-5, 5]"
    )
    assert [(scene.azimuths, scene.snrs_db) for scene in catalogue.test] == [
        ((170,), ()),
        ((170, 180, -170), (-5, -5)),
        ((170, 180, -170), (5, 5)),
        ((170, -170, -150), (-5, -5)),
        ((170, -170, -150), (5, 5)),
    ]
    assert len(catalogue.train) == 80


def test_random_scenes_are_seeded_and_within_ranges(tmp_path):
    text = "test:\n- random: {count: 50, seed: %d, azimuth_range: [-30, 30], azimuth_step: 10, snr_range: [0, 6]}"
    scenes = load_text(tmp_path, text % 1).test
    assert scenes == load_text(tmp_path, text % 1).test != load_text(tmp_path, text % 2).test
    assert {azimuth for scene in scenes for azimuth in scene.azimuths} == set(range(-30, 31, 10))
    assert all(0 <= snr <= 6 for scene in scenes for snr in scene.snrs_db)


def test_elevations_default_to_zero(tmp_path):
    horizontal, elevated = load_text(
        tmp_path, "test:\n- layouts: [[0, 30], {azimuths: [0, 30], elevations: [40, -10]}]"
    ).test
    assert horizontal.elevations == (0, 0)
    assert elevated.elevations == (40, -10)
    assert "elevations" not in horizontal.to_record()
    assert elevated.to_record() == horizontal.to_record() | {"scene": 2, "elevations": [40, -10]}


def test_random_elevations_do_not_change_other_draws(tmp_path):
    horizontal = load_text(tmp_path, "test:\n- random: {count: 30}").test
    elevated = load_text(tmp_path, "test:\n- random: {count: 30, elevation_range: [-20, 40], elevation_step: 30}").test
    assert {elevation for scene in elevated for elevation in scene.elevations} == {-20, 10, 40}
    assert [(scene.azimuths, scene.snrs_db) for scene in elevated] == [
        (scene.azimuths, scene.snrs_db) for scene in horizontal
    ]


def test_scalars_follow_yaml_1_2(tmp_path):
    (scene,) = load_text(tmp_path, "\ufefftest:\r\n- layouts: [{azimuths: [045, 1e1], factors: {moving: no}}]").test
    assert (scene.azimuths, scene.factors) == ((45, 10), {"moving": "no"})


EXPONENTIAL_ANCHORS = "a0: &a0 [1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("test:\n- layouts: [[0]]\n  snr_bd: 0", r"mine.yaml, line 3: test.0.snr_bd: .*did you mean 'snr_db'"),
        ("test:\n- layouts:\n  - [0]\n  - [0, left]", r"line 4: test.0.layouts.1.*valid number.*'left'"),
        ("test:\n- layouts: [[0]]\ntest: []", "line 3: test: given twice"),
        ("test:\n- layouts: [{azimuths: [0, 9], snrs_db: [1, 2]}]", "line 2.*snrs_db needs 1 values"),
        ("test:\n- layouts: [{azimuths: [0, 9], snrs_db: 1}]\n  snr_db: 3", "give only one"),
        ("test:\n- layouts: [{azimuths: 0, factors: {mode: x}}]", "'mode' is a column"),
        ("test:\n- layouts: [{azimuths: [0, 9], elevations: 10}]", "line 2.*elevations needs 2 values"),
        ("test:\n- layouts: [{azimuths: 0, elevations: 100}]", "less than or equal to 90"),
        ("test:\n- snr_db: 3", "give one of layouts, grid and random"),
        ("test:\n- layouts: [[0, 400]]", "less than or equal to 360"),
        ("test: [\n\n- x", "line 3"),
        ("test:\n\t- x", "line 2"),
        ("", "expected `key: value` lines"),
        ("test: " + "[" * 600, "nested deeper"),
        ("test: &loop [*loop]", "nested deeper"),
        (EXPONENTIAL_ANCHORS, "expands to more than"),
        ("test:\n- random: {count: 9000}\n  snr_db: " + str(list(range(50))), "limit of 100,000 scenes"),
    ],
    ids=lambda value: value[:30],
)
def test_invalid_catalogue_error_has_location_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_text(tmp_path, text)


def test_unknown_catalogue_error_suggests_closest_name():
    with pytest.raises(InputError, match="did you mean 'trowitzsch2019'"):
        load_catalogue("trowitsch2019")
