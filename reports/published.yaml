# Published summary figures, shown as reference marks.

# Trowitzsch, Schymura, Kolossa and Obermayer, "Joining Sound Event Detection and Localization Through Spatial
# Segregation" (2019). The first four values of the summary are their Table II, and `room` is their Table III. The rest
# are averages of the per-scene results in their supplement, by the rules of their figures.
binaural:
  summary:
    segregated: {bac_sw: 0.777, sens_sw: 0.775, spec_pp: 0.649, spec_npp: 0.837,
                 bac_tw: 0.727, dr_tw: 0.817, spec_tw: 0.638, bapr: 0.407, nep: 0.663, azm_err: 22.6}
    fullstream: {bac_tw: 0.770, dr_tw: 0.744, spec_tw: 0.795}
  room:
    anechoic: {bac_sw: 0.80, dr_tw: 0.74, spec_tw: 0.86, bapr: 0.77, azm_err: 7.7}
    Auditorium 3: {bac_sw: 0.66, dr_tw: 0.77, spec_tw: 0.68, bapr: 0.49, azm_err: 21.8}
  trends:
    quantile:
      levels: [0, 0.25, 0.5, 0.75, 1]
      segregated:
        bac_sw: [0.395, 0.633, 0.744, 0.844, 0.935]
        dr_tw: [0.134, 0.715, 0.884, 0.951, 0.991]
        spec_tw: [0.235, 0.546, 0.639, 0.756, 0.919]
        bapr: [0.000, 0.029, 0.353, 0.773, 1.000]
        nep: [0.000, 0.235, 0.606, 1.000, 2.419]
        azm_err: [0.0, 6.8, 13.8, 28.9, 124.3]
        bac_tw: [0.499, 0.650, 0.741, 0.800, 0.927]
      fullstream:
        dr_tw: [0.283, 0.560, 0.854, 0.930, 0.951]
        spec_tw: [0.685, 0.762, 0.790, 0.831, 0.929]
        bac_tw: [0.517, 0.673, 0.803, 0.874, 0.936]
    snr_db:
      levels: ["-20", "-10", "0", "10", "20"]
      segregated:
        bac_sw: [0.622, 0.699, 0.760, 0.794, 0.811]
        dr_tw: [0.596, 0.742, 0.865, 0.929, 0.950]
        spec_tw: [0.637, 0.618, 0.615, 0.634, 0.682]
        bapr: [0.381, 0.414, 0.413, 0.407, 0.409]
        nep: [0.504, 0.579, 0.689, 0.770, 0.785]
        azm_err: [28.2, 24.2, 21.8, 20.2, 19.2]
      fullstream:
        dr_tw: [0.385, 0.616, 0.852, 0.926, 0.938]
        spec_tw: [0.798, 0.782, 0.764, 0.791, 0.839]
    n_sources:
      levels: ["1", "2", "3", "4"]
      segregated:
        bac_sw: [0.927, 0.765, 0.737, 0.697]
        dr_tw: [0.940, 0.783, 0.821, 0.851]
        spec_tw: [0.913, 0.798, 0.616, 0.461]
        bapr: [1.000, 0.540, 0.409, 0.202]
        nep: [0.000, 0.390, 0.634, 1.137]
        azm_err: [0.0, 13.1, 23.0, 35.7]
      fullstream:
        dr_tw: [0.944, 0.795, 0.732, 0.700]
        spec_tw: [0.926, 0.839, 0.785, 0.754]
    mode:
      levels: ["bisecting", "ear-centered", "front-left", "target@0"]
      segregated:
        bac_sw: [0.823, 0.640, 0.680, 0.797]
        dr_tw: [0.892, 0.695, 0.813, 0.868]
        spec_tw: [0.620, 0.725, 0.578, 0.624]
        bapr: [0.646, 0.127, 0.217, 0.557]
        nep: [0.393, 1.126, 0.760, 0.488]
        azm_err: [15.3, 34.6, 28.1, 15.3]
      fullstream:
        dr_tw: [0.757, 0.728, 0.731, 0.758]
        spec_tw: [0.793, 0.802, 0.788, 0.797]
    # No BAPR here: their code distorts it once the target's stream has more than one azimuth.
    azimuth_error:
      levels: ["0", "5", "10", "20", "45", "random"]
      segregated:
        dr_tw: [0.817, 0.826, 0.828, 0.828, 0.816, 0.787]
        spec_tw: [0.638, 0.625, 0.620, 0.618, 0.623, 0.647]
        nep: [0.663, 0.625, 0.615, 0.599, 0.558, 0.474]
        azm_err: [22.6, 25.2, 28.0, 33.4, 46.2, 77.6]
    count_error:
      levels: ["-2", "-1", "0", "+1", "+2"]
      segregated:
        dr_tw: [0.558, 0.688, 0.817, 0.874, 0.911]
        spec_tw: [0.869, 0.768, 0.638, 0.520, 0.407]
        nep: [0.043, 0.246, 0.663, 1.125, 1.680]
        azm_err: [42.1, 32.4, 22.6, 34.5, 42.8]

# By edition. The baselines' figures are from their repositories. The others are from Nguyen, Jones and Gan,
# arXiv 2002.05865, on the FOA sets of 2019.
dcase:
  2019:
    challenge baseline, FOA development set: {er: 0.34, f: 0.799, de: 28.5, fr: 0.854}
    SELDnet, FOA development set: {er: 0.239, f: 0.866, de: 11.8, fr: 0.836, mf: 0.679, sa: 0.201}
    Two-stage, FOA development set: {er: 0.179, f: 0.900, de: 9.55, fr: 0.855, mf: 0.733, sa: 0.237}
    Two-stage-aug, FOA development set: {er: 0.155, f: 0.914, de: 9.60, fr: 0.869, mf: 0.752, sa: 0.261}
    SED-net, FOA development set: {er: 0.155, f: 0.914}
    SS-hist, FOA development set: {de: 4.44, fr: 0.836}
    SMN, FOA development set: {er: 0.124, f: 0.928, de: 6.93, fr: 0.893, mf: 0.806, sa: 0.321}
    SMN-event, FOA development set: {er: 0.128, f: 0.925, de: 6.27, fr: 0.905, mf: 0.774, sa: 0.563}
    SELDnet, FOA evaluation set: {er: 0.212, f: 0.880, de: 9.75, fr: 0.851, mf: 0.750, sa: 0.229}
    Two-stage, FOA evaluation set: {er: 0.143, f: 0.921, de: 8.28, fr: 0.876, mf: 0.786, sa: 0.270}
    Two-stage-aug, FOA evaluation set: {er: 0.108, f: 0.944, de: 8.42, fr: 0.892, mf: 0.797, sa: 0.270}
    SED-net, FOA evaluation set: {er: 0.108, f: 0.944}
    SS-hist, FOA evaluation set: {de: 4.28, fr: 0.825}
    SMN, FOA evaluation set: {er: 0.079, f: 0.958, de: 4.97, fr: 0.913, mf: 0.869, sa: 0.359}
    SMN-event, FOA evaluation set: {er: 0.079, f: 0.957, de: 5.50, fr: 0.924, mf: 0.840, sa: 0.649}
  2020:
    challenge baseline, FOA development test set: {er: 0.72, f: 0.374, le: 22.8, lr: 0.607}
  2021:
    challenge baseline, FOA development test set: {er: 0.69, f: 0.339, le: 24.1, lr: 0.439}
  2022:
    challenge baseline, FOA development test set: {er: 0.71, f: 0.210, le: 29.3, lr: 0.460}
  2023:
    challenge baseline, FOA development test set: {er: 0.57, f: 0.299, le: 21.6, lr: 0.477}
  2024:
    challenge baseline, FOA development test set: {f: 0.131, doae: 36.9, rde: 0.33}
  2025:
    challenge baseline, audio only, development test set: {f: 0.2278, doae: 24.5, rde: 0.41}
