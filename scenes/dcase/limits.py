"""Size limits of annotation input. Each is far above the size of any DCASE dataset."""

MAX_HOURS = 24
MAX_ROWS = 20_000_000
MAX_ROWS_PER_FRAME = 100
MAX_IMAGES_PER_FRAME = 1000
MAX_ROWS_PER_CLIP = 5_000_000
MAX_PAIRS_PER_CLIP = 50_000_000
"""Reference rows times predicted rows, summed over the frames of a clip."""
MAX_CLASSES = 1000
MAX_CLIPS_TIMES_CLASSES = 4_000_000
MAX_FILES = 200_000
MAX_FILE_MB = 100
MAX_TOTAL_MB = 1000
