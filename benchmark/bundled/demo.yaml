# The paper's 468 test scenes and 80 training scenes, with a few synthetic sounds. It needs no download.
# The networks are small and train briefly, so their scores show that they run, and not what they can do.
catalogue: trowitzsch2019
seed: 0
size: {train_files_per_class: 6, test_files_per_class: 2, min_seconds: 3}
systems:
  - segregated
  - fullstream
  - {use: seldnet, params: &brief {size: small, steps: 500, threshold: 0.3}, optional: true}
  - {use: two-stage, params: *brief, optional: true}
  - {use: smn, params: *brief, optional: true}
