"""Assertions on the responses of a head."""

import numpy as np


def assert_left_is_louder_and_earlier(head):
    for azimuth, near_ear in ((60, 0), (-60, 1)):
        response = head.response(azimuth)
        assert (response[near_ear] ** 2).sum() > 2 * (response[1 - near_ear] ** 2).sum()
        assert np.abs(response[near_ear]).argmax() < np.abs(response[1 - near_ear]).argmax()
