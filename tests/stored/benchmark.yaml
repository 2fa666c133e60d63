name: stored
catalogue: catalogue.yaml
size: {train_files_per_class: 1, test_files_per_class: 2, min_seconds: 0}
systems: [segregated, fullstream]
