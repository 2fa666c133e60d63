edition: 2019
timelines:
  random: {clips: 24, seconds: 4, overlap: [1, 2], elevation_range: [-10, 10], distances: [1, 2]}
  rooms: [{size: [8, 7, 3], rt60: 0.2}]
  snr_db: 30
splits:
  development:
    - {train: [3], validation: 2, test: 1}
    - {train: [1], validation: 3, test: [2, 4]}
