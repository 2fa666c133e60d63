"""Per-scene correlation of a run of the 468 scenes with the authors' results.

    python examples/published.py RUN published_per_scene.csv

The CSV is made from the paper's supplement. It has the columns scene, azimuth_sigma and count_error, and one for each
metric under seldbench's name.
"""

import sys

import pandas as pd

METRICS = ["bac_sw", "dr_tw", "spec_tw", "bapr", "nep", "azm_err"]


def get_condition_name(sigma, count_error):
    if sigma:
        return f"azimuth_error={'random' if sigma == 1000 else sigma}"
    return f"count_error={count_error:+}" if count_error else "baseline"


measured = pd.read_parquet(f"{sys.argv[1]}/scenes.parquet").query("system == 'segregated'")
measured = measured.pivot(index=["condition", "scene"], columns="metric", values="value")
correlations = {
    name: measured.loc[name, METRICS].corrwith(published.set_index("scene")[METRICS])
    for key, published in pd.read_csv(sys.argv[2]).groupby(["azimuth_sigma", "count_error"])
    if (name := get_condition_name(*key)) in measured.index
}
print(pd.DataFrame(correlations).T.round(3).to_string())
