"""The names of the blockwise statistics, which are also columns of stored tables."""

COUNT_NAMES = (
    "present",  # blocks with the class on the target
    "right_hits",  # ... whose target stream is positive
    "detected",  # ... with any positive stream
    "sole_hits",  # ... whose only positive stream is the target's
    "excess",  # positive streams after the first, in detected blocks
    "azimuth_error",  # sum over detected blocks of the positive streams' mean error, in degrees
    "pp",  # the other streams of present blocks
    "pp_alarms",
    "absent",  # blocks without the class
    "absent_alarms",
    "npp",  # the streams of those blocks
    "npp_alarms",
    "undirected",  # predicted events without an azimuth
)
PLACEMENT_COLUMNS = ("label", "azimuth", "distance", "streams", "fired")
