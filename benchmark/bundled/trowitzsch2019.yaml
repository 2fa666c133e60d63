# The experiment of Trowitzsch et al. (2019), with its Figs. 6 and 7. First:  seldbench data fetch nigens qu-kemar
catalogue: trowitzsch2019
sounds: nigens
hrir: qu-kemar
conditions:
  azimuth_error: [5, 10, 20, 45, random]
  count_error: [-2, -1, 1, 2]
systems: [segregated, fullstream]
