description: Synthetic stand-ins for recordings with a circle of six microphones
edition: 2023
classes: [hum, whistle, hiss]
array:
  positions:  # metres ahead, left and up, in channel order
    - [0.06, 0, 0]
    - [0.03, 0.052, 0]
    - [-0.03, 0.052, 0]
    - [-0.06, 0, 0]
    - [-0.03, -0.052, 0]
    - [0.03, -0.052, 0]
splits:
  development: {train: train/, test: test/}
