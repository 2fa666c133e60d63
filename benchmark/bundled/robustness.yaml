# Systems train once, and are tested on the same events with one factor changed at a time.
# The baseline has an RT60 of 0.4 s, static sources at 1 to 3 m, a polyphony of 2 and an SNR of 30 dB.
catalogue: robustness
conditions:
  rt60: [0.2, 0.8, 1.6]
  speed: [20, 40, 80]
  polyphony: [1, 3, 4]
  separation: [10, 30, 90]
  distance: [1, 2, 4]
  same_class: [0, 1]
  diffuse_noise: [20, 10, 0]
systems:
  - {use: resnet-conformer, params: {size: small, steps: 1500}}
