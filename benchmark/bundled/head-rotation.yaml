# The gain from rotating the head to bisect the sources, on synthetic sounds.
catalogue: trowitzsch2019
size: {train_files_per_class: 6, test_files_per_class: 2, min_seconds: 3}
conditions:
  head_rotation: true
systems: [segregated, fullstream]
