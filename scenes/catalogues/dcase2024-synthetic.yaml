description: Synthetic training clips after the recipe of DCASE 2024, in simulated rooms
edition: 2024
sample_rate: 24000
timelines:
  version: 1
  random:
    seconds: 60
    overlap: 2
    same_class: 0
    pause_seconds: 2
    max_event_seconds: 10
    azimuth_step: 1
    elevation_range: [-25, 25]
    elevation_step: 1
    distances: [1, 1.25, 1.5, 1.75, 2, 2.25, 2.5, 2.75, 3]
    speeds: [0, 0, 0, 10, 20, 40]
    paths: [arc, line]
  # The official baselines train on both folds.
  folds:
    1: {sounds: train, clips: 900, rooms: [0, 1, 2, 3, 4, 5]}
    2: {sounds: test, clips: 300, rooms: [6, 7, 8]}
  # The classes of STARSS, in the order of their indices, with their names in other sound banks.
  classes:
    female speech: []
    male speech: []
    clapping: []
    telephone: [phone]
    laughter: []
    domestic sounds: []
    footsteps: []
    door: [doorCupboard]
    music: []
    musical instrument: [musicInstrument]
    water tap: []
    bell: []
    knock: []
  rooms:
    - {size: [7, 6.6, 3], rt60: 0.25}
    - {size: [9, 7, 3], rt60: 0.35}
    - {size: [12, 8, 3.2], rt60: 0.45}
    - {size: [14, 10, 4], rt60: 0.6}
    - {size: [20, 14, 6], rt60: 0.8}
    - {size: [28, 16, 7], rt60: 1.1}
    - {size: [8, 7, 3], rt60: 0.3}
    - {size: [11, 9, 3.5], rt60: 0.5}
    - {size: [18, 12, 5], rt60: 0.9}
  snr_range: [6, 30]
  level_db: -36
  subdirectory: dev-train-synthetic
  round_labels: true
splits:
  development: {train: 1, test: 2}
