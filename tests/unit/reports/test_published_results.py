"""Published results appear only beside their own dataset."""

import pytest

from seldbench.metrics.dcase.editions import get_edition
from seldbench.metrics.registry import create_annotated_clip_specs
from seldbench.reports.published_results import has_challenge_data
from seldbench.reports.storage.schema import RunInfo

STARSS22_NAMES = [f"fold4_room2_mix{index:03}" for index in range(54)]


@pytest.mark.parametrize(
    ("edition", "fields", "clip_names", "expected"),
    [
        (get_edition(2022), {}, STARSS22_NAMES, True),
        (get_edition(2023), {}, STARSS22_NAMES, False),
        (get_edition(2022), {}, STARSS22_NAMES[:12], False),
        (get_edition(2022), {}, [f"kitchen{index}" for index in range(54)], False),
        (get_edition(2022).with_classes(["dog", "cat"]), {}, STARSS22_NAMES, False),
        (get_edition(2022, threshold_degrees=30), {}, STARSS22_NAMES, False),
        (get_edition(2024), {"sources": {"catalogue": "starss23"}}, [], True),
        (get_edition(2022), {"sources": {"catalogue": "birds"}}, STARSS22_NAMES, False),
        (get_edition(2019), {"sources": {"catalogue": "dcase2019"}, "is_resynthesis": True}, [], False),
    ],
)
def test_challenge_data_is_recognised(edition, fields, clip_names, expected):
    evaluators = create_annotated_clip_specs(edition)
    required = {"kind": "", "name": "", "data": "", "classes": [], "fingerprints": {}, "systems": [], "commit": None}
    info = RunInfo(**required, evaluators=evaluators, **fields)
    assert has_challenge_data(info, evaluators[0], clip_names) == expected
