# Synthetic FOA soundscapes, small enough for a CPU. Each fold has sounds of its own.
edition: 2024
timelines:
  random: {clips: 32, seconds: 10, overlap: [1, 2], elevation_range: [-40, 40], distances: [1, 2]}
  snr_db: 30
splits:
  development:
    - {train: [3, 4], validation: 2, test: 1}
