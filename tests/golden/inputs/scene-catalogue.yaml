test:
  - layouts:
      - [45]
      - {azimuths: [-30, 30], weight: 2, factors: {site: street}}
      - {azimuths: [0, 60, -60], factors: {site: park}}
    snr_db: [-10, 10]
train:
  - layouts: [[40, -40]]
