# One fold of a stand-in for the 2019 audio, with networks small enough for a CPU. Give the two directories with --set:
#   annotations=.../metadata_dev    the 400 annotation files of DCASE 2019
#   sounds=...                      the isolated events of DCASE 2016 task 2, one directory per class
catalogue: dcase2019-resynthesis
split: cao
folds: 1
systems:
  - {use: seldnet, params: &small {size: small}}
  - {use: two-stage, params: *small}
  - {use: two-stage-aug, params: *small}
  - {use: sed-net, params: *small}
  - ss-hist
  - {use: smn, params: *small}
  - {use: smn-event, params: *small}
