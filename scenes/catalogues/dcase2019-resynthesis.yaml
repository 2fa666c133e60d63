description: A resynthesis of TAU Spatial Sound Events 2019, from its annotations and isolated sounds, in simulated rooms
edition: 2019
timelines:
  # Room n renders the files named ir<n>. Public spaces of a university, with sources at 1 and 2 m.
  rooms:
    - {size: [12, 9, 3], rt60: 0.35}     # a carpeted common room
    - {size: [20, 14, 4], rt60: 0.65}    # a cafeteria
    - {size: [18, 6, 7], rt60: 0.8}      # a high hall with a hard floor
    - {size: [24, 5, 3], rt60: 0.55}     # a corridor
    - {size: [16, 8, 3.5], rt60: 0.45}   # a lounge with sofas
  snr_db: 30
splits:
  development:
    - {train: [3, 4], validation: 2, test: 1}
    - {train: [4, 1], validation: 3, test: 2}
    - {train: [1, 2], validation: 4, test: 3}
    - {train: [2, 3], validation: 1, test: 4}
  # Cao's code validates on the test fold. Here, no system has access to it, so there is no validation fold.
  cao:
    - {train: [2, 3, 4], test: 1}
    - {train: [1, 3, 4], test: 2}
    - {train: [1, 2, 4], test: 3}
    - {train: [1, 2, 3], test: 4}
