"""Read the DCASE counts of a run, for analyses of one's own."""

from ..metrics.base import CORRECTED, OFFICIAL
from ..metrics.dcase.counts import Counts
from ..metrics.registry import restore_edition
from ..scenes.common.errors import InputError
from .storage.estimates import StoredResult
from .storage.run import Run
from .storage.schema import BASELINE_CONDITION


def read_counts(run: Run, system: str, condition: str = BASELINE_CONDITION) -> Counts:
    """Return the official and corrected counts of `system` under `condition`, as arrays shaped (clips, classes).

    Raises:
        InputError: If the run was not scored by an edition's rules, or has no results for `system`.
    """
    spec = next((one for one in run.info.evaluators if OFFICIAL in one.variants), None)
    if spec is None:
        raise InputError(f"{run.folder}: has no counts by an edition's rules; `rescore --edition YEAR` computes them")
    by_variant = StoredResult(run, run.find_system(system), condition).read_statistics(spec).by_variant
    names = tuple(run.evaluation_set.metadata["clip"])
    return Counts(restore_edition(spec.options), names, by_variant[OFFICIAL], by_variant[CORRECTED])
