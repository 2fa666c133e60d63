description: TAU Spatial Sound Events 2019 (Adavanne, Politis and Virtanen)
edition: 2019
data: dcase2019
clips: {dev: 400, eval: 100}
fold_clips: {1: 100, 2: 100, 3: 100, 4: 100}
unlisted_folds: refuse
splits:
  development:
    - {train: [3, 4], validation: 2, test: 1}
    - {train: [4, 1], validation: 3, test: 2}
    - {train: [1, 2], validation: 4, test: 3}
    - {train: [2, 3], validation: 1, test: 4}
  evaluation: {train: [2, 3, 4], validation: 1, test: 0}
  # Cao's code validates on the test fold. Here, no system has access to it, so there is no validation fold.
  cao:
    - {train: [2, 3, 4], test: 1}
    - {train: [1, 3, 4], test: 2}
    - {train: [1, 2, 4], test: 3}
    - {train: [1, 2, 3], test: 4}
  cao-evaluation: {train: [1, 2, 3, 4], test: 0}
