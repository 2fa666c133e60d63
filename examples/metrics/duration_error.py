"""seldbench rescore runs/demo --out runs/demo-durations --metric examples/metrics/duration_error.py:DurationError"""


class DurationError:
    """The absolute difference between the predicted and the annotated seconds of events, per clip."""

    name, unit, bounds = "duration_error", "s", (0, None)
    higher_is_better = False

    def compute_statistics(self, reference, predictions):
        predicted, annotated = (events["offset"].sum() - events["onset"].sum() for events in (predictions, reference))
        return {"error": abs(predicted - annotated), "clip_count": 1}

    def compute_value(self, totals):
        return totals["error"] / totals["clip_count"]
