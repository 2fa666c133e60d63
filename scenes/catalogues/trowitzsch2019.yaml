# The scenes of Trowitzsch, Schymura, Kolossa and Obermayer, "Joining Sound Event Detection and Localization Through
# Spatial Segregation" (2019). Angles, SNRs and weights are the facts given in that paper's supplement.
#
# Scenes are numbered in the order written, which gives the authors' ids. The first azimuth is the target's.
# A weight counts the designs that a layout serves, twice over if its mirror image is another layout.
description: 468 binaural test scenes of one to four sources, and 80 training scenes

test:
  # 1 to 3
  - layouts:
      - {azimuths: [0], weight: 1, factors: {target_position: center}}
      - {azimuths: [45], weight: 1, factors: {target_position: center}}
      - {azimuths: [90], weight: 1, factors: {target_position: center}}

  # 4 to 63
  - snr_db: 0
    layouts: &first
      - {azimuths: [0, 0], weight: 1, factors: {spread: 0, target_position: center}}
      - {azimuths: [0, 0, 0], weight: 1, factors: {spread: 0, target_position: center}}
      - {azimuths: [0, 0, 0, 0], weight: 1, factors: {spread: 0, target_position: center}}
      - {azimuths: [-5, 5], weight: 2, factors: {spread: 10, target_position: end}}
      - {azimuths: [-5, 5, 15], weight: 2, factors: {spread: 10, target_position: end}}
      - {azimuths: [-5, 5, 15, 25], weight: 2, factors: {spread: 10, target_position: end}}
      - {azimuths: [0, 10], weight: 2, factors: {spread: 10, target_position: end}}
      - {azimuths: [0, 10, 20], weight: 2, factors: {spread: 10, target_position: end}}
      - {azimuths: [0, 10, 20, 30], weight: 2, factors: {spread: 10, target_position: end}}
      - {azimuths: [40, 50], weight: 2, factors: {spread: 10, target_position: end}}
      - {azimuths: [35, 45, 55], weight: 2, factors: {spread: 10, target_position: end}}
      - {azimuths: [30, 40, 50, 60], weight: 2, factors: {spread: 10, target_position: end}}
      - {azimuths: [85, 95], weight: 2, factors: {spread: 10, target_position: end}}
      - {azimuths: [80, 90, 100], weight: 2, factors: {spread: 10, target_position: end}}
      - {azimuths: [75, 85, 95, 105], weight: 2, factors: {spread: 10, target_position: end}}
      - {azimuths: [-10, 10], weight: 2, factors: {spread: 20, target_position: end}}
      - {azimuths: [-10, 10, 30], weight: 2, factors: {spread: 20, target_position: end}}
      - {azimuths: [-10, 10, 30, 50], weight: 2, factors: {spread: 20, target_position: end}}
      - {azimuths: [0, 20], weight: 2, factors: {spread: 20, target_position: end}}
      - {azimuths: [0, 20, 40], weight: 2, factors: {spread: 20, target_position: end}}
      - {azimuths: [0, 20, 40, 60], weight: 2, factors: {spread: 20, target_position: end}}
      - {azimuths: [35, 55], weight: 2, factors: {spread: 20, target_position: end}}
      - {azimuths: [25, 45, 65], weight: 2, factors: {spread: 20, target_position: end}}
      - {azimuths: [15, 35, 55, 75], weight: 2, factors: {spread: 20, target_position: end}}
      - {azimuths: [80, 100], weight: 2, factors: {spread: 20, target_position: end}}
      - {azimuths: [70, 90, 110], weight: 2, factors: {spread: 20, target_position: end}}
      - {azimuths: [60, 80, 100, 120], weight: 2, factors: {spread: 20, target_position: end}}
      - {azimuths: [-22.5, 22.5], weight: 2, factors: {spread: 45, target_position: end}}
      - {azimuths: [-22.5, 22.5, 67.5], weight: 2, factors: {spread: 45, target_position: end}}
      - {azimuths: [-22.5, 22.5, 67.5, 112.5], weight: 4, factors: {spread: 45, target_position: end}}
      - {azimuths: [0, 45], weight: 2, factors: {spread: 45, target_position: end}}
      - {azimuths: [0, 45, 90], weight: 4, factors: {spread: 45, target_position: end}}
      - {azimuths: [0, 45, 90, 135], weight: 2, factors: {spread: 45, target_position: end}}
      - {azimuths: [22.5, 67.5], weight: 2, factors: {spread: 45, target_position: end}}
      - {azimuths: [67.5, 112.5], weight: 2, factors: {spread: 45, target_position: end}}
      - {azimuths: [45, 90, 135], weight: 2, factors: {spread: 45, target_position: end}}
      - {azimuths: [22.5, 65.5, 112.5, 157.5], weight: 2, factors: {spread: 45, target_position: end}}
      - {azimuths: [-45, 45], weight: 2, factors: {spread: 90, target_position: end}}
      - {azimuths: [-45, 45, 135], weight: 4, factors: {spread: 90, target_position: end}}
      - {azimuths: [-45, 45, 135, 225], weight: 4, factors: {spread: 90, target_position: end}}
      - {azimuths: [0, 90], weight: 4, factors: {spread: 90, target_position: end}}
      - {azimuths: [0, 90, 180], weight: 2, factors: {spread: 90, target_position: end}}
      - {azimuths: [0, 90, 180, 270], weight: 1, factors: {spread: 90, target_position: end}}
      - {azimuths: [-90, 0, 90, 180], weight: 2, factors: {spread: 90, target_position: end}}
      - {azimuths: [45, 135], weight: 2, factors: {spread: 90, target_position: end}}
      - {azimuths: [5, -5, 15], weight: 2, factors: {spread: 10, target_position: center}}
      - {azimuths: [0, -10, 10], weight: 1, factors: {spread: 10, target_position: center}}
      - {azimuths: [45, 35, 55], weight: 2, factors: {spread: 10, target_position: center}}
      - {azimuths: [90, 80, 100], weight: 2, factors: {spread: 10, target_position: center}}
      - {azimuths: [10, -10, 30], weight: 2, factors: {spread: 20, target_position: center}}
      - {azimuths: [0, -20, 20], weight: 1, factors: {spread: 20, target_position: center}}
      - {azimuths: [45, 25, 65], weight: 2, factors: {spread: 20, target_position: center}}
      - {azimuths: [90, 70, 110], weight: 2, factors: {spread: 20, target_position: center}}
      - {azimuths: [22.5, -22.5, 67.5], weight: 2, factors: {spread: 45, target_position: center}}
      - {azimuths: [0, 45, -45], weight: 1, factors: {spread: 45, target_position: center}}
      - {azimuths: [45, 0, 90], weight: 2, factors: {spread: 45, target_position: center}}
      - {azimuths: [90, 45, 135], weight: 2, factors: {spread: 45, target_position: center}}
      - {azimuths: [45, -45, 135], weight: 4, factors: {spread: 90, target_position: center}}
      - {azimuths: [0, -90, 90], weight: 1, factors: {spread: 90, target_position: center}}
      - {azimuths: [90, 0, 180], weight: 2, factors: {spread: 90, target_position: center}}

  # 64 to 303
  - snr_db: [-20, -10, 10, 20]
    layouts: *first

  # 304 to 336
  - snr_db: 0
    layouts: &second
      - {azimuths: [-30, 30], weight: 2, factors: {spread: 60, target_position: end}}
      - {azimuths: [-30, 30, 90], weight: 2, factors: {spread: 60, target_position: end}}
      - {azimuths: [-30, 30, 90, 150], weight: 2, factors: {spread: 60, target_position: end}}
      - {azimuths: [0, 60], weight: 2, factors: {spread: 60, target_position: end}}
      - {azimuths: [0, 60, 120], weight: 2, factors: {spread: 60, target_position: end}}
      - {azimuths: [0, 60, 120, 180], weight: 2, factors: {spread: 60, target_position: end}}
      - {azimuths: [15, 75], weight: 2, factors: {spread: 60, target_position: end}}
      - {azimuths: [-15, 45, 105], weight: 2, factors: {spread: 60, target_position: end}}
      - {azimuths: [-45, 15, 75, 135], weight: 2, factors: {spread: 60, target_position: end}}
      - {azimuths: [60, 120], weight: 2, factors: {spread: 60, target_position: end}}
      - {azimuths: [30, 90, 150], weight: 2, factors: {spread: 60, target_position: end}}
      - {azimuths: [-60, 60], weight: 2, factors: {spread: 120, target_position: end}}
      - {azimuths: [-60, 60, 180], weight: 2, factors: {spread: 120, target_position: end}}
      - {azimuths: [0, 120], weight: 2, factors: {spread: 120, target_position: end}}
      - {azimuths: [0, 120, -120], weight: 1, factors: {spread: 120, target_position: end}}
      - {azimuths: [-15, 105], weight: 2, factors: {spread: 120, target_position: end}}
      - {azimuths: [-75, 45, 165], weight: 2, factors: {spread: 120, target_position: end}}
      - {azimuths: [30, 150], weight: 2, factors: {spread: 120, target_position: end}}
      - {azimuths: [-30, 90, -150], weight: 2, factors: {spread: 120, target_position: end}}
      - {azimuths: [-90, 90], weight: 2, factors: {spread: 180, target_position: end}}
      - {azimuths: [0, 180], weight: 1, factors: {spread: 180, target_position: end}}
      - {azimuths: [-45, 135], weight: 2, factors: {spread: 180, target_position: end}}
      - {azimuths: [30, -30, 90], weight: 2, factors: {spread: 60, target_position: center}}
      - {azimuths: [0, 60, -60], weight: 1, factors: {spread: 60, target_position: center}}
      - {azimuths: [45, -15, 105], weight: 2, factors: {spread: 60, target_position: center}}
      - {azimuths: [90, 30, 150], weight: 2, factors: {spread: 60, target_position: center}}
      - {azimuths: [60, -60, 180], weight: 2, factors: {spread: 120, target_position: center}}
      - {azimuths: [0, -120, 120], weight: 1, factors: {spread: 120, target_position: center}}
      - {azimuths: [45, -75, 165], weight: 2, factors: {spread: 120, target_position: center}}
      - {azimuths: [90, -30, -150], weight: 2, factors: {spread: 120, target_position: center}}
      - {azimuths: [45, -135, -130], weight: 4, factors: {spread: 180, target_position: center}}
      - {azimuths: [0, 180, 175], weight: 1, factors: {spread: 180, target_position: center}}
      - {azimuths: [90, -90, -85], weight: 2, factors: {spread: 180, target_position: center}}

  # 337 to 468
  - snr_db: [-20, -10, 10, 20]
    layouts: *second

train:
  - layouts:
      - {azimuths: [112.5, -112.5], snrs_db: [4]}
      - {azimuths: [135]}
      - {azimuths: [-67.5, 90, 0], snrs_db: [-12, -2]}
      - {azimuths: [-90, -22.5], snrs_db: [18]}
      - {azimuths: [0, -90, 67.5], snrs_db: [6, 7]}
      - {azimuths: [157.5, 0], snrs_db: [11]}
      - {azimuths: [67.5, 0], snrs_db: [-2]}
      - {azimuths: [90]}
      - {azimuths: [-180, -90, 67.5, -135], snrs_db: [-1, -3, -1]}
      - {azimuths: [135, 45, 0, -90], snrs_db: [-19, 9, -4]}
      - {azimuths: [-67.5, 112.5, -112.5], snrs_db: [-10, 9]}
      - {azimuths: [45, 22.5], snrs_db: [4]}
      - {azimuths: [135, -180, 112.5], snrs_db: [-14, -14]}
      - {azimuths: [90, -45, 112.5], snrs_db: [10, -3]}
      - {azimuths: [90, 112.5], snrs_db: [-8]}
      - {azimuths: [0, 157.5], snrs_db: [18]}
      - {azimuths: [-135]}
      - {azimuths: [-112.5, -112.5, -67.5, 157.5], snrs_db: [5, 5, -16]}
      - {azimuths: [-157.5, -90], snrs_db: [-3]}
      - {azimuths: [157.5, 67.5, -112.5], snrs_db: [-4, 4]}
      - {azimuths: [-180, 22.5, 90, 0], snrs_db: [-3, -16, 4]}
      - {azimuths: [-22.5, 135, 0, 0], snrs_db: [-3, 12, -7]}
      - {azimuths: [-112.5, -22.5, -90], snrs_db: [-4, 15]}
      - {azimuths: [67.5, 67.5, -22.5], snrs_db: [9, 1]}
      - {azimuths: [67.5, -180], snrs_db: [-1]}
      - {azimuths: [-157.5, -90, 112.5, 0], snrs_db: [-20, 2, 18]}
      - {azimuths: [45, -90, -22.5], snrs_db: [-8, -13]}
      - {azimuths: [0, 90, -112.5], snrs_db: [17, -1]}
      - {azimuths: [45, -157.5, -45, 67.5], snrs_db: [-17, 11, -2]}
      - {azimuths: [22.5, -135], snrs_db: [9]}
      - {azimuths: [0, 135], snrs_db: [-1]}
      - {azimuths: [-157.5, 112.5, 157.5], snrs_db: [14, 15]}
      - {azimuths: [-157.5]}
      - {azimuths: [0]}
      - {azimuths: [157.5, 0, -157.5], snrs_db: [15, 8]}
      - {azimuths: [67.5, 22.5], snrs_db: [-15]}
      - {azimuths: [-67.5, -112.5], snrs_db: [-16]}
      - {azimuths: [-135, 45, 67.5], snrs_db: [15, 10]}
      - {azimuths: [157.5, 22.5, 90], snrs_db: [-20, 12]}
      - {azimuths: [-180, -157.5, -67.5], snrs_db: [-14, -15]}
      - {azimuths: [-157.5, 90], snrs_db: [-6]}
      - {azimuths: [-67.5, -135], snrs_db: [-5]}
      - {azimuths: [-157.5, 0, -67.5], snrs_db: [1, -4]}
      - {azimuths: [-67.5]}
      - {azimuths: [135, -112.5, -90, 45], snrs_db: [12, -12, -9]}
      - {azimuths: [-180, -157.5, -157.5], snrs_db: [-8, 16]}
      - {azimuths: [-135, 45, 45], snrs_db: [11, 16]}
      - {azimuths: [22.5, -135, 45, -90], snrs_db: [5, -15, 10]}
      - {azimuths: [-112.5, 90, -135, 0], snrs_db: [0, 2, -8]}
      - {azimuths: [-67.5, -22.5, -180, 22.5], snrs_db: [7, 11, -13]}
      - {azimuths: [45, -180, 90], snrs_db: [18, -11]}
      - {azimuths: [45, -22.5], snrs_db: [13]}
      - {azimuths: [90, -22.5, -135, 157.5], snrs_db: [-6, -2, 6]}
      - {azimuths: [-22.5, 90, 0], snrs_db: [0, -3]}
      - {azimuths: [-180, 157.5, -112.5], snrs_db: [12, -4]}
      - {azimuths: [-90, -45, -90, 90], snrs_db: [6, 9, 6]}
      - {azimuths: [157.5, 135], snrs_db: [9]}
      - {azimuths: [-22.5, 135, 0], snrs_db: [3, 14]}
      - {azimuths: [90, 45, -90], snrs_db: [-2, -19]}
      - {azimuths: [-180, -67.5, -67.5, 45], snrs_db: [-20, 1, -4]}
      - {azimuths: [-157.5, -135], snrs_db: [15]}
      - {azimuths: [90, 135, -45], snrs_db: [-12, 12]}
      - {azimuths: [45, 112.5, -112.5, 90], snrs_db: [19, -16, 1]}
      - {azimuths: [-180, -90], snrs_db: [-13]}
      - {azimuths: [-157.5, -135], snrs_db: [-10]}
      - {azimuths: [-112.5, -90, -112.5], snrs_db: [2, -14]}
      - {azimuths: [45, 67.5, 67.5, -67.5], snrs_db: [-16, -17, 9]}
      - {azimuths: [45]}
      - {azimuths: [180]}
      - {azimuths: [-90, 22.5, 157.5], snrs_db: [-16, -15]}
      - {azimuths: [-90]}
      - {azimuths: [-180, 112.5, 22.5, 90], snrs_db: [-18, 12, -18]}
      - {azimuths: [0, 67.5, -22.5], snrs_db: [-5, -19]}
      - {azimuths: [-180, 67.5, -112.5, 157.5], snrs_db: [2, 19, -2]}
      - {azimuths: [90, -112.5, -45], snrs_db: [-14, 4]}
      - {azimuths: [-112.5]}
      - {azimuths: [90, -157.5, 0, 67.5], snrs_db: [8, 1, 2]}
      - {azimuths: [0, 90, -112.5], snrs_db: [-9, 19]}
      - {azimuths: [-90, 67.5], snrs_db: [-17]}
      - {azimuths: [0, 67.5, 157.5, -112.5], snrs_db: [-6, 13, -2]}
