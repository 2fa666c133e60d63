description: The paper's two-source scenes at 0 dB of the bisecting, target@0 and front-left modes, for its noise study

test:
  - snr_db: 0
    layouts:
      - {azimuths: [-5, 5], weight: 2}
      - {azimuths: [0, 10], weight: 2}
      - {azimuths: [40, 50], weight: 2}
      - {azimuths: [-10, 10], weight: 2}
      - {azimuths: [0, 20], weight: 2}
      - {azimuths: [35, 55], weight: 2}
      - {azimuths: [-22.5, 22.5], weight: 2}
      - {azimuths: [0, 45], weight: 2}
      - {azimuths: [22.5, 67.5], weight: 2}
      - {azimuths: [-45, 45], weight: 2}
      - {azimuths: [0, 90], weight: 4}
      - {azimuths: [-30, 30], weight: 2}
      - {azimuths: [0, 60], weight: 2}
      - {azimuths: [15, 75], weight: 2}
      - {azimuths: [-60, 60], weight: 2}
      - {azimuths: [0, 120], weight: 2}
      - {azimuths: [-15, 105], weight: 2}
      - {azimuths: [-90, 90], weight: 2}
      - {azimuths: [-45, 135], weight: 2}
