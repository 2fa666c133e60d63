description: A few easy scenes on either side, on which `seldbench systems check` tests a system

test:
  - layouts: [[60], [-45], [30, -60]]

train:
  - layouts: [[0], [45], [-45], [75], [-75], [30, -30]]
