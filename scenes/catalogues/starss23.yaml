description: STARSS23 (Tampere University and Sony), by the rules of DCASE 2023
edition: 2023
data: starss23
clips: {dev: 168, eval: 79}
# Synthetic clips named fold 1 or 2 join the training. The baselines validate on the test fold; here nothing may see that.
splits:
  development: {train: 3, extra: [1, 2], test: 4}
  evaluation: {train: 3, extra: [1, 2], validation: 4, test: 0}
