# Diffuse noise without retraining (Fig. 8 of the paper), on synthetic sounds.
catalogue: pairs
size: {train_files_per_class: 6, test_files_per_class: 2, min_seconds: 3}
conditions:
  diffuse_noise: [10, 0]
systems: [segregated, fullstream]
