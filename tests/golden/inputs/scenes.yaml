catalogue: scene-catalogue.yaml
size: {train_files_per_class: 1, test_files_per_class: 2, min_seconds: 0}
conditions: {azimuth_error: [20], count_error: [1], diffuse_noise: [0], head_rotation: true}
systems: [system.py:RandomSystem]
