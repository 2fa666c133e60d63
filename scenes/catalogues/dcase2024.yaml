description: STARSS23 (Tampere University and Sony), by the rules of DCASE 2024, which score distance
edition: 2024
data: starss23
clips: {dev: 168, eval: 79}
fold_clips: {3: 90, 4: 78}
# Synthetic clips in any fold other than 3 and 4 are added to the training set.
unlisted_folds: train
# The baselines validate on the test fold; here, no system has access to it.
splits:
  development: {train: 3, extra: [1, 2], test: 4}
  evaluation: {train: 3, extra: [1, 2], validation: 4, test: 0}
