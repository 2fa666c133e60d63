"""Read and validate the optional attributes and methods of a system. protocol.py describes them."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from ..scenes.common.errors import PluginError
from ..scenes.common.yaml_config import OneOrMore

PROTOCOL_METHODS = (
    "predict",
    "predict_batch",
    "extract_for_predict",
    "decode_prediction",
    "fit",
    "extract_for_fit",
    "save",
    "load",
)


class SystemCapabilities(BaseModel):
    """The attributes that a system declares, with their defaults, and the methods that it implements."""

    formats: OneOrMore[str] = ["binaural"]
    needs_directions: bool = False
    classifies: bool = True
    reads_by_name: bool = False
    """Whether the system looks up stored predictions by `clip.name`, instead of processing the audio."""
    sample_rate: Annotated[int, Field(ge=1000, le=384_000)] | None = None
    """In Hz. None selects the rate of the dataset."""
    batch_size: Annotated[int, Field(ge=1)] = 16
    uses_gpu: bool = False
    gpu_memory_gb: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """The GPU memory that one `fit` needs. None reserves a whole GPU."""
    decoding_params: OneOrMore[str] = []
    """The constructor's parameters that affect neither `fit` nor `save`."""
    training_data: str | None = None
    citation: str | None = None
    methods: list[str] = []
    """Those of `PROTOCOL_METHODS` that the system implements."""

    @classmethod
    def from_system(cls, system: Any) -> SystemCapabilities:
        """Inspect the instance `system`. Raise `PluginError` if it cannot predict or has an invalid attribute."""
        class_name = type(system).__name__
        attributes = {name: getattr(system, name) for name in cls.model_fields if hasattr(system, name)}
        for name in ("formats", "decoding_params"):
            if isinstance(attributes.get(name), tuple | set | frozenset):
                attributes[name] = sorted(attributes[name])
        methods = [name for name in PROTOCOL_METHODS if callable(getattr(system, name, None))]
        if "predict" not in methods and "predict_batch" not in methods:
            raise PluginError(f"{class_name} has no method predict(clip) or predict_batch(clips)")
        try:
            return cls.model_validate(attributes | {"methods": methods})
        except ValidationError as error:
            detail = error.errors()[0]
            raise PluginError(f"{class_name}.{detail['loc'][0]}: {detail['msg']}; got {detail['input']!r}") from None

    @property
    def max_batch_size(self) -> int:
        """The maximum number of clips in one call of `predict` or `predict_batch`."""
        return self.batch_size if "predict_batch" in self.methods else 1

    @property
    def is_trainable(self) -> bool:
        """Whether the system is trained before inference."""
        return "fit" in self.methods

    @property
    def can_save_model(self) -> bool:
        """Whether the system can save and load its trained model."""
        return {"fit", "save", "load"} <= set(self.methods)
