description: TAU-NIGENS Spatial Sound Events 2020 (Politis, Adavanne and Virtanen)
edition: 2020
data: dcase2020
clips: {dev: 600, eval: 200}
fold_clips: {1: 100, 2: 100, 3: 100, 4: 100, 5: 100, 6: 100}
unlisted_folds: refuse
splits:
  development: {train: [3, 4, 5, 6], validation: 2, test: 1}
  evaluation: {train: [2, 3, 4, 5, 6], validation: 1, test: 0}
