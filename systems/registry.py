"""Find and create a system: built in, installed under an entry point, or named as `module:Class` or `file.py:Class`."""

import inspect
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..scenes.common.errors import ConfigError, format_suggestion
from ..scenes.common.hashing import compute_fingerprint
from ..scenes.common.plugin_loading import find_entry_points, import_target, resolve_target
from .snapshot import SystemSnapshot

ENTRY_POINT_GROUP = "seldbench.systems"
DEFAULT_SYSTEMS = ("segregated", "fullstream")


@dataclass(frozen=True)
class SystemResources:
    """What a system needs from the execution backend. The defaults are those of a user's system."""

    process_group: str | None = None
    """Systems of one group share worker processes, features and checkpoints. With None, the system is isolated."""
    has_multithreaded_fit: bool = True
    requires_torch: bool = False
    """If so, it uses a GPU whenever the installed PyTorch supports one."""
    path_params: tuple[str, ...] = ()
    """The parameters that name input files. They are made absolute, and count as `files`."""


_CPU = SystemResources("built-in", has_multithreaded_fit=False)
_NETWORK = SystemResources("built-in", requires_torch=True)
_DECLARATIONS = (
    ("segregated", "segregation.baseline:Segregated", _CPU),
    ("fullstream", "segregation.baseline:Fullstream", _CPU),
    ("segregated-plus", "segregation.contextual:SegregatedPlus", _CPU),
    ("segregated-blind", "segregation.contextual:SegregatedBlind", _CPU),
    ("seldnet", "neural.systems:SeldNet", _NETWORK),
    ("two-stage", "neural.systems:TwoStage", _NETWORK),
    ("two-stage-aug", "neural.systems:TwoStageAug", _NETWORK),
    ("sed-net", "neural.systems:SedNet", _NETWORK),
    ("ss-hist", "ss_hist:SsHist", _CPU),
    ("smn", "neural.systems:Smn", _NETWORK),
    ("smn-event", "neural.systems:SmnEvent", _NETWORK),
    ("dcase-baseline", "neural.dcase_systems:DcaseBaseline", replace(_NETWORK, path_params=("weights", "scaler"))),
    ("resnet-conformer", "neural.dcase_systems:ResnetConformer", _NETWORK),
)
BUILT_IN_SYSTEMS = {name: f"{__package__}.{target}" for name, target, _ in _DECLARATIONS}
"""The target of each built-in system, by name."""
_BUILT_IN_RESOURCES = {BUILT_IN_SYSTEMS[name]: resources for name, _, resources in _DECLARATIONS}


@dataclass(frozen=True)
class SystemSpec:
    """How to create a system, and the resources that it needs."""

    name: str
    target: str
    """`module:Class` or `/absolute/file.py:Class`."""
    directory: Path
    """The working directory of its code."""
    params: dict[str, Any] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    """Further files or directories on which its results depend."""
    outputs: tuple[str, ...] = ()
    """Paths inside the directories of `files` that the system writes to, and that are therefore no inputs."""
    time_limit: float = 600
    """The timeout in seconds for one clip, and for starting."""
    fit_time_limit: float | None = None
    """The timeout in seconds for `fit`."""
    version: str | None = None
    """The user's declaration that the system is unchanged for as long as this text is."""
    repeat_index: int = 0
    """Selects the training seeds."""
    snapshot: SystemSnapshot | None = None
    """The class or instance that was passed to `run`, which `target` then only names."""

    @property
    def is_built_in(self) -> bool:
        return self.target in _BUILT_IN_RESOURCES and not self.snapshot

    @property
    def is_reusable(self) -> bool:
        """Whether a later command may reuse its finished work."""
        return self.is_built_in or self.version is not None

    @property
    def resources(self) -> SystemResources:
        return _BUILT_IN_RESOURCES[self.target] if self.is_built_in else SystemResources()

    @property
    def package(self) -> str | None:
        """The top-level package of its module, or None if it is given as a file."""
        location = self.target.rpartition(":")[0]
        return None if location.endswith(".py") else location.partition(".")[0]

    def find_missing_dependency(self) -> str | None:
        """Return what must be installed before it can run, and how."""
        if self.resources.requires_torch and not find_spec("torch"):
            return "PyTorch: install seldbench with the extra [neural]"
        return None

    def derive_seed(self, seed: int) -> int:
        """Return this repeat's replacement for a `seed` of training. The first repeat keeps it."""
        return int(compute_fingerprint(seed, "repeat", self.repeat_index), 16) % 2**31 if self.repeat_index else seed

    def import_class(self) -> Any:
        return self.snapshot.load_factory() if self.snapshot else import_target(self.target, self.directory)

    def instantiate(self, system_class: Any, omitted_params: Collection[str] = ()) -> Any:
        """Call `system_class` with `params`, except those of `omitted_params` that it does not require.

        Raises:
            ConfigError: If `params` do not match its signature.
        """
        signature = inspect.signature(system_class)
        try:
            signature.bind(**self.params)
        except TypeError as error:
            message = f"params: {error}"
            unknown_names = [name for name in self.params if name not in signature.parameters]
            if unknown_names and signature.parameters:
                message += f"; {format_suggestion(unknown_names[0], signature.parameters)}"
            raise ConfigError(message) from None
        required_names = {name for name, one in signature.parameters.items() if one.default is one.empty}
        omitted_names = set(omitted_params) - required_names
        return system_class(**{name: value for name, value in self.params.items() if name not in omitted_names})

    def create(self) -> Any:
        """Import the system's class, and return a new instance."""
        return self.instantiate(self.import_class())


def find_named_systems() -> dict[str, str]:
    """Return the target of every built-in or installed system, by name. Nothing is imported."""
    return find_entry_points(ENTRY_POINT_GROUP) | BUILT_IN_SYSTEMS


def resolve_system(use: str, directory: Path) -> str:
    """Return `module:Class` or `/absolute/file.py:Class` for a `use` whose relative path starts at `directory`."""
    return resolve_target(use, directory, {} if ":" in use else find_named_systems(), "system")
