# Errors in the directions that a system receives (Figs. 6 and 7 of the paper), on synthetic sounds.
catalogue: trowitzsch2019
size: {train_files_per_class: 6, test_files_per_class: 2, min_seconds: 3}
conditions:
  azimuth_error: [5, 10, 20, 45, random]
  count_error: [-2, -1, 1, 2]
systems: [segregated, fullstream]
