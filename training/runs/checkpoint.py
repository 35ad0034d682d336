"""All that a run needs to go on, in one safetensors file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pydantic
import torch

from bunny_envs._support.files import FileFormat
from bunny_envs._support.settings import validate_stored
from bunny_envs._support.tensors import read_tensors, write_tensors
from bunny_envs.errors import InputError

from ..algorithms.base import Algorithm
from ..config import Config
from ..rollout import Collector
from .data_files import changed_files
from .records import check_record, record_of
from .upgrade import upgraded_record

FORMAT = FileFormat("checkpoint")
MAX_BYTES = 64_000_000_000
_BFLOAT16 = ":bfloat16"  # marks tensors kept as their 16 bits, since NumPy lacks the type

Rate = Annotated[float, pydantic.Field(ge=-1e-6, le=1 + 1e-6, strict=True)]  # give or take rounding
_Count = Annotated[int, pydantic.Field(ge=0, lt=2**63, strict=True)]
Amount = Annotated[float, pydantic.Field(ge=0, allow_inf_nan=False, strict=True)]


class WinRatePoint(pydantic.BaseModel):
    steps: _Count
    seconds: Amount
    win_rate: Rate
    low: Rate
    high: Rate
    exploitability: Amount | None = None


class Progress(pydantic.BaseModel):
    """How far a run has come."""

    updates: _Count
    steps: _Count
    seconds: Amount  # of training alone
    curve: list[WinRatePoint]
    simulated_steps: _Count = 0  # by searches in its updates. They are no part of `steps`.
    unverified: list[str] = []  # code and agents that may have changed while the run was stopped
    files: dict[str, str] = {}  # a digest of each data file that the user's algorithm has read

    def spent(self, config: Config) -> float:
        """The share of the budget that is gone."""
        if config.steps:
            return self.steps / config.steps
        return self.seconds / (60 * (config.minutes or 0))


def save_checkpoint(path: Path, algorithm: Algorithm, progress: Progress) -> None:
    """Every process must call this. The main one writes."""
    group = algorithm.job.group
    tensors = {}
    for name, part in _parts(algorithm).items():
        own = part.state_dict()  # only a collector's differs between processes
        states = group.gather(own) if isinstance(part, Collector) else [own]
        for rank, state in enumerate(states):
            for key, tensor in state.items():
                if tensor.dtype == torch.bfloat16:
                    key, tensor = key + _BFLOAT16, tensor.view(torch.int16)
                tensors[f"{name}/{rank}/{key}"] = tensor.detach().cpu().numpy()
    if group.is_main:
        about = {
            "layout": algorithm.variant.layout_key,
            "algo": algorithm.job.config.algo,
            "processes": group.size,
            "progress": progress.model_dump(),
            **record_of(algorithm.job),
        }
        write_tensors(path, FORMAT, about, tensors)


def load_checkpoint(path: Path, algorithm: Algorithm) -> Progress:
    about, arrays = read_tensors(path, FORMAT, MAX_BYTES)
    job, group = algorithm.job, algorithm.job.group
    if (about.get("layout"), about.get("algo")) != (job.variant.layout_key, job.config.algo):
        raise InputError(f"{path} is for another game, table or algorithm.")
    if about.get("processes") != group.size:
        raise InputError(
            f"{path} was written by {about.get('processes')} process(es); resume it with as many."
        )
    try:
        tensors = {key.removesuffix(_BFLOAT16): _tensor(key, each) for key, each in arrays.items()}
        for name, part in _parts(algorithm).items():
            prefix = f"{name}/{group.rank if isinstance(part, Collector) else 0}/"
            keys = (key for key in tensors if key.startswith(prefix))
            _load_part(name, part, {key.removeprefix(prefix): tensors[key] for key in keys})
        algorithm.check_loaded()
    except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path} does not fit this run's config: {reason}") from None
    unknown = check_record(job, upgraded_record(about, job), path)
    progress = validate_stored(Progress, about.get("progress"), path)
    progress.unverified = sorted(unknown.union(progress.unverified, changed_files(progress.files)))
    return progress


def _tensor(key: str, array: Any) -> torch.Tensor:
    return torch.tensor(array).view(torch.bfloat16) if _BFLOAT16 in key else torch.tensor(array)


def _load_part(name: str, part: Any, state: Mapping[str, torch.Tensor]) -> None:
    """Loading broadcasts and casts in silence, so the part must give back what it was given."""
    if not all(tensor.isfinite().all() for tensor in state.values()):
        raise ValueError(f"its {name} holds numbers that are not finite")
    part.load_state_dict(state)
    given, taken = _forms(state), _forms(part.state_dict())
    for key in given.keys() | taken.keys():
        if given.get(key) != taken.get(key):
            raise ValueError(f"its {name} has the wrong shape or type for {key}")


def _forms(state: Mapping[str, torch.Tensor]) -> dict[str, tuple[object, ...]]:
    """All precisions count as one, since a run may resume with another."""
    return {key: (x.shape, x.is_floating_point() or x.dtype) for key, x in state.items()}


def check_parts(algorithm: Algorithm) -> None:
    """Find out now, and not at the first checkpoint, whether a user's algorithm can be saved."""
    for name, part in _parts(algorithm).items():
        state = part.state_dict() if hasattr(part, "load_state_dict") else None
        if not (isinstance(state, Mapping) and all(map(torch.is_tensor, state.values()))):
            raise InputError(
                f"{algorithm.job.config.algo} lists {name!r} as checkpointed, so that needs a "
                "load_state_dict, and a state_dict of tensors. Wrap an optimiser in ModuleState."
            )
    for name, part in vars(algorithm).items():
        if isinstance(part, Collector) and name not in algorithm.checkpointed:
            raise InputError(
                f"{algorithm.job.config.algo} must list {name!r} as checkpointed, or a resumed "
                "run would play its first deals again."
            )


def _parts(algorithm: Algorithm) -> dict[str, Any]:
    parts = {name: getattr(algorithm, name) for name in algorithm.checkpointed}
    return {name: part for name, part in parts.items() if part is not None}
