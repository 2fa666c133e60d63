# The small benchmark, on synthetic sounds, with which CI guards the built-in systems.
catalogue: frontal
size: {train_files_per_class: 6, test_files_per_class: 8, min_seconds: 3}
systems: [segregated, fullstream]
gate:
  slices: false   # another processor rounds otherwise and so trains a slightly different model
  tolerances:
    er: 0.05      # false alarms dominate it here: this much goes with the 0.01 allowed in SPEC_tw
