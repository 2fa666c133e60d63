# Training data for the official baselines: seldbench render dcase2024-synthetic --set sounds=DIRECTORY --out DIRECTORY
catalogue: dcase2024-synthetic
systems:
  - {use: resnet-conformer, params: {size: small}}
