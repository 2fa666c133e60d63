test:
  - layouts: [[0], [30, -30], [60, 120]]
train:
  - layouts: [[0], [30, -30]]
