description: Soundscapes in simulated rooms, whose test clips are the baseline of one-factor sweeps
edition: 2024
sample_rate: 24000
timelines:
  # Increase it with any change to this file or to the audio that it renders.
  version: 1
  random:
    seconds: 10
    overlap: 2
    pause_seconds: 0.6
    max_event_seconds: 4
    azimuth_step: 1
    elevation_range: [-30, 30]
    elevation_step: 1
    distances: [1, 1.5, 2, 2.5, 3]
  folds:
    1: {sounds: train, clips: 180, speeds: [0, 0, 0, 10, 20, 40]}
    2: {sounds: validation, clips: 18, speeds: [0, 0, 0, 10, 20, 40]}
    3: {sounds: test, clips: 30}
  # Each has room for a source at 4 m in any of those directions.
  rooms:
    - {size: [10, 9, 4.5], rt60: 0.4, position: [4.7, 4.7, 2.1]}
    - {size: [12, 10, 5], rt60: 0.4, position: [5.5, 5.3, 2.2]}
    - {size: [15, 9, 4.4], rt60: 0.4, position: [6.1, 4.3, 2.1]}
  snr_db: 30
  level_db: -36
splits:
  development: {train: 1, validation: 2, test: 3}
