# The table of Nguyen, Jones and Gan, at the published size, which needs a GPU. First: seldbench data fetch dcase2019
# For the paper's evaluation column:
#   seldbench data fetch dcase2019 --part evaluation
#   seldbench run dcase2019 --set split=cao-evaluation --out runs/dcase2019-evaluation
catalogue: dcase2019
split: cao
systems: [seldnet, two-stage, two-stage-aug, sed-net, ss-hist, smn, smn-event]
