"""Opening a weights file of either kind: a perceptron's, or a PyTorch network's."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import pydantic

from bunny_envs._support.files import FileFormat
from bunny_envs._support.settings import validate_stored
from bunny_envs._support.tensors import format_of, read_tensors
from bunny_envs._support.text import one_line
from bunny_envs.agents.policies.header import MAX_BYTES, check_header
from bunny_envs.agents.policies.policy import POLICY_FILE, Policy
from bunny_envs.errors import InputError, import_attribute, import_extra
from bunny_envs.games import variant_from_spec
from bunny_envs.runtime.state.variant import Variant

NETWORK_FORMAT = FileFormat("network", version=2)
GRU_NAME = "gru"


class NetworkHeader(pydantic.BaseModel):
    """What a network's file says about its weights."""

    model_config = pydantic.ConfigDict(allow_inf_nan=False, defer_build=True)

    network: str
    seed: int = pydantic.Field(0, ge=0, lt=2**64)  # of its random constants; version 1 had none
    settings: dict[str, Any] = {}  # that its factory declares
    encoder: str
    hidden: tuple[Annotated[int, pydantic.Field(ge=1, le=4096)], ...] = pydantic.Field(
        min_length=1, max_length=8
    )
    temperature: float = pydantic.Field(gt=0)
    has_values: bool
    training: dict[str, Any]


def load_policy(
    path: str | Path,
    variant: Variant,
    factory: str | Callable[..., Any] | None = None,
    *,
    other_cards: bool = False,
) -> Any:
    """The `Policy` or `NetworkPolicy` in a weights file or a run's folder.

    A user's network needs its `factory`, since the name in the file is never imported.
    """
    file = Path(path) / POLICY_FILE if Path(path).is_dir() else Path(path)
    if format_of(file) != NETWORK_FORMAT.name:
        policy = Policy.load(file, variant, other_cards=other_cards)
        if factory:
            raise InputError(f"{path} holds the default network, so name it without a factory.")
        return policy

    about, arrays = read_tensors(file, NETWORK_FORMAT, MAX_BYTES)
    check_header(about, file, variant, other_cards)
    header = validate_stored(NetworkHeader, about, file)
    if not factory and header.network != GRU_NAME:
        raise InputError(
            f"{path} holds a network of its author's own, and a file cannot name code to import. "
            f"If you trust that code, name the agent {one_line(header.network)}@{path}"
        )
    policies = import_extra("bunny_envs.agents.policies.network", "train").NetworkPolicy
    if isinstance(factory, str):  # it may have moved since the file was written
        header.network, build = factory, import_attribute(factory)
    else:
        build = factory
    # Options may change the range of a field, so the factory gets those that it was trained with.
    trained = about | {"cards": variant.spec()["cards"]}
    built_for = variant_from_spec(trained, str(file), variant.game) if factory else variant
    untrained = policies.untrained(variant, header, build, built_for)
    try:
        return untrained.with_arrays(arrays)
    except ValueError as error:
        problem = one_line(f"{header.network}: {error}")
        raise InputError(f"{file} does not fit the network {problem}.") from None
