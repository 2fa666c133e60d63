# Paths are relative to this file.
catalogue: trowitzsch2019
format: binaural
# sounds: data/NIGENS      # one subdirectory per class; without it, the sounds are synthetic
RECEIVER_EXAMPLE
seed: 0
size: {train_files_per_class: 3, test_files_per_class: 2, min_seconds: 3}   # without it: all files, 30 s
systems:
  - name: my_system
    use: my_system.py:MySystem
    params: {floor_db: -25}
    # version: a           # lets later runs reuse the results; change it whenever the system changes
  # - BUILT_IN_SYSTEM  # a built-in system, to compare with
