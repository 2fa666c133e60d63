"""The readable names and the units of the factors that slices and conditions vary."""

import re
from typing import NamedTuple

from ...metrics.analysis.definitions import EVENT_FACTORS
from ..storage.schema import ConditionInfo
from .formatting import escape_control_characters


class FactorLabel(NamedTuple):
    title: str
    """As within a sentence."""
    unit: str = ""
    long_title: str = ""
    """For an axis, if `title` is not enough there."""

    @property
    def heading(self) -> str:
        """The label of an axis or of a column, with the unit."""
        text = self.long_title or capitalize_title(self.title)
        return f"{text} ({self.unit})" if self.unit else text

    def format_level(self, level: str) -> str:
        """Return `level` with the unit after its last number, if it has one."""
        unit = f" {self.unit}" if self.unit[:1].isalpha() else self.unit
        return re.sub(r"(?<=\d)(?=\D*$)", lambda _: unit, level)


_FACTOR_LABELS = {
    "snr_db": FactorLabel("SNR", "dB", "SNR against each distractor"),
    "n_sources": FactorLabel("number of sources"),
    "mode": FactorLabel("scene mode"),
    "fold": FactorLabel("fold"),
    "room": FactorLabel("room"),
    "overlap": FactorLabel("overlap"),
    "azimuth_error": FactorLabel("azimuth error", "°", "Error of the given azimuths, σ"),
    "count_error": FactorLabel("count error", "", "Error in the number of sources"),
    "diffuse_noise": FactorLabel("diffuse noise", "dB", "SNR against the noise"),
    "head_rotation": FactorLabel("head rotation"),
    "rt60": FactorLabel("reverberation time", "s", "Reverberation time, RT60"),
    "speed": FactorLabel("source speed", "°/s"),
    "polyphony": FactorLabel("polyphony", "", "Polyphony (most concurrent sources)"),
    "separation": FactorLabel("separation", "°", "Separation of concurrent sources"),
    "distance": FactorLabel("source distance", "m"),
    "same_class": FactorLabel("same-class overlap", "", "Share of overlaps within one class"),
} | {name: FactorLabel(f"event {factor.title.lower()}", factor.unit) for name, factor in EVENT_FACTORS.items()}


def get_factor_label(name: str) -> FactorLabel:
    """Return the label of a factor or of a kind of condition. A user's own factor keeps its name."""
    text = escape_control_characters(name)
    return _FACTOR_LABELS.get(name, FactorLabel(text, long_title=text))


def format_slice(factor: str, level: str) -> str:
    """Return a text like `Number of sources: 2` or `SNR: 10 dB`."""
    label = get_factor_label(factor)
    title = capitalize_title(label.title) if factor in _FACTOR_LABELS else label.title
    return f"{title}: {label.format_level(escape_control_characters(level))}"


def format_condition(condition: ConditionInfo) -> str:
    """Return a text like `Reverberation time: 0.8 s`, or the name of a condition that has no level."""
    kind, _, level = condition.name.partition("=")
    if kind != condition.kind:
        return escape_control_characters(condition.name)
    return format_slice(kind, level) if level else capitalize_title(get_factor_label(kind).title)


def capitalize_title(text: str) -> str:
    """Unlike `str.capitalize`, it leaves abbreviations unchanged."""
    return text[:1].upper() + text[1:]
