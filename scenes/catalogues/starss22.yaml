description: STARSS22 (Tampere University and Sony), by the rules of DCASE 2022
edition: 2022
data: starss22
clips: {dev: 121}
fold_clips: {3: 67, 4: 54}
# Synthetic clips in any fold other than 3 and 4 are added to the training set.
unlisted_folds: train
# The baselines validate on the test fold; here, no system has access to it.
splits:
  development: {train: 3, extra: [1, 2], test: 4}
  evaluation: {train: 3, extra: [1, 2], validation: 4, test: 0}
