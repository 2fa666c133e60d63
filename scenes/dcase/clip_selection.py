"""Select clips by fold, and check that references and predictions cover the same clips."""

from collections.abc import Collection, Sequence

from ..common.errors import ConfigError, DataError, raise_if_errors
from .formats import get_folds

_MAX_LISTED_CLIPS = 50


def find_excluded_clips(names: Sequence[str], selection: int | Collection[int] | None) -> set[str]:
    """Return the clips outside the fold or folds of `selection`. None and an empty collection select every clip."""
    folds = selection if isinstance(selection, Collection) else [selection]
    if selection is None or not folds:
        return set()
    clip_folds = dict(zip(names, get_folds(names), strict=True))
    if unassigned := [name for name, fold in clip_folds.items() if fold is None]:
        raise ConfigError(
            f"--fold needs clip names such as fold1_... or split1_...; the reference has '{unassigned[0]}'"
        )
    if absent := [fold for fold in folds if fold not in clip_folds.values()]:
        available = ", ".join(map(str, sorted({fold or 0 for fold in clip_folds.values()})))
        raise ConfigError(f"--fold must be one of the reference's folds ({available}); got {absent[0]!r}")
    return {name for name, fold in clip_folds.items() if fold not in folds}


def validate_clip_names(
    reference_names: Sequence[str], predicted_names: Sequence[str], *, missing_is_silence: bool
) -> None:
    """Raise DataError if a predicted clip has no reference or, unless `missing_is_silence`, the reverse."""
    messages = []
    if unmatched_names := sorted(set(predicted_names) - set(reference_names)):
        messages.append(f"no reference for {_format_clip_list(unmatched_names)}")
    missing_names = sorted(set(reference_names) - set(predicted_names))
    if missing_names and not missing_is_silence:
        advice = _format_missing_clip_advice(missing_names, predicted_names)
        messages.append(f"no predictions for {_format_clip_list(missing_names)}\n{advice}")
    raise_if_errors(messages, DataError)


def _format_missing_clip_advice(missing_names: Sequence[str], predicted_names: Sequence[str]) -> str:
    missing_folds, predicted_folds = set(get_folds(missing_names)), set(get_folds(predicted_names))
    folds = sorted(fold for fold in predicted_folds if fold is not None)
    if not folds or missing_folds <= predicted_folds:
        return "To count these as silence, use --missing silence."
    options = " ".join(f"--fold {fold}" for fold in folds)
    return f"The reference has folds without any predictions. To score only the predicted folds, use {options}."


def _format_clip_list(names: Sequence[str]) -> str:
    suffix = f" and {len(names) - _MAX_LISTED_CLIPS:,} more" if len(names) > _MAX_LISTED_CLIPS else ""
    return f"{len(names):,} clip(s): {', '.join(names[:_MAX_LISTED_CLIPS])}{suffix}"
