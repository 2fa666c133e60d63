# For rooms that were measured only in front of the head. The paper does not list the layouts of its room study, so these
# are our own: its two-source layouts of the bisecting, target@0 and front-left modes that lie within 90° of the nose.
description: 16 test scenes of two equally loud sources in front, and 40 random training scenes

test:
  - snr_db: 0
    layouts:
      - [-5, 5]
      - [-10, 10]
      - [-22.5, 22.5]
      - [-30, 30]
      - [-45, 45]
      - [-60, 60]
      - [-90, 90]
      - [0, 10]
      - [0, 20]
      - [0, 45]
      - [0, 60]
      - [0, 90]
      - [40, 50]
      - [35, 55]
      - [22.5, 67.5]
      - [15, 75]

train:
  - random: {count: 40, seed: 0, n_sources: [1, 2, 3], azimuth_range: [-90, 90], azimuth_step: 15}
