description: TAU-NIGENS Spatial Sound Events 2021 (Politis et al.)
edition: 2021
data: dcase2021
clips: {dev: 600, eval: 200}
fold_clips: {1: 100, 2: 100, 3: 100, 4: 100, 5: 100, 6: 100}
unlisted_folds: refuse
splits:
  development: {train: [1, 2, 3, 4], validation: 5, test: 6}
  evaluation: {train: [1, 2, 3, 4, 5], validation: 6, test: 0}
