description: The stereo clips of DCASE 2025, cut from STARSS23
edition: 2025
data: dcase2025
formats: stereo
clips: {dev: 30000, eval: 10000}
# Synthetic clips in any fold other than 3 and 4 are added to the training set.
unlisted_folds: train
# The baselines validate on the test fold; here, no system has access to it.
splits:
  development: {train: 3, extra: [1, 2], test: 4}
  evaluation: {train: 3, extra: [1, 2], validation: 4, test: 0}
