"""Building and copying the PyTorch module of a GRU or of a user's network. It needs PyTorch."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from bunny_envs._support.generators import global_generators
from bunny_envs._support.settings import whole_number
from bunny_envs._support.text import one_line
from bunny_envs.agents.policies.factory import factory_keywords
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.errors import InputError, users_code
from bunny_envs.runtime.state.variant import Variant

MAX_MEMORY_SIZE = 65_536
EVENTS = "recent events"  # no field can have this name
_PROBED_ROWS = 3


@contextmanager
def torch_defaults() -> Iterator[None]:
    """PyTorch as a new process has it, whatever number type, device or mode the caller has set."""
    with torch.inference_mode(False), torch.enable_grad(), ExitStack() as undo:
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            undo.enter_context(torch.autocast(kind, enabled=False))
        if torch.get_default_device().type != "cpu":  # a device's context slows every operation
            undo.enter_context(torch.device("cpu"))
        yield


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """`global_generators`, and if `device` is a GPU, that one as the current GPU, seeded too."""
    with global_generators(seed), ExitStack() as undo:
        if device.type == "cuda" and torch.cuda.is_available():
            undo.enter_context(torch.cuda.device(device))
            undo.callback(torch.cuda.set_rng_state, torch.cuda.get_rng_state())
            torch.cuda.manual_seed(seed)
        yield


class CheckedModule:
    """What a `factory` builds for a `variant`, held to the contract of a network at every call.

    A copy or a pickle is built by the factory again and given the weights, as a saved network is.
    Copying the module itself would leave its closures and compiled methods bound to the original.
    """

    def __init__(
        self,
        name: str,
        factory: Callable[..., Any],
        variant: Variant,
        encoder: str,
        settings: Mapping[str, Any],
        seed: int = 0,
    ) -> None:
        self.name, self.variant, self.seed = name, variant, seed
        self._encoder = encoder_for(variant, encoder)
        self.inputs, self.actions = self._encoder.size, variant.num_actions
        self._factory, self._what = factory, f"The network {one_line(name)}"
        own = factory_keywords(self._what, factory, variant, settings).get("settings")
        self.settings: dict[str, Any] = own.model_dump(mode="json") if own else {}
        self._is_reused = False
        first, second = self._build(), self._build()
        # A factory may hand out layers that it made earlier, which must not be trained in place.
        self._is_reused = not {*first.parameters()}.isdisjoint(second.parameters())
        if self._is_reused:
            self._build()
        if not any(each.requires_grad for each in self.module.parameters()):
            raise InputError(f"{self._what} has no parameters to train.")
        for key, tensor in self.module.state_dict().items():
            if not (isinstance(tensor, Tensor) and tensor.isfinite().all()):
                raise InputError(
                    f"{self._what} cannot be saved, since its {key} is not a tensor of finite "
                    "numbers. Register a constant with persistent=False."
                )

    def _build(self) -> nn.Module:
        """Make a new `module`, the same for the same seed, and leave the caller's generators be."""
        with users_code(self._what), torch_defaults(), global_generators(self.seed):
            asked = factory_keywords(self._what, self._factory, self.variant, self.settings)
            module = self._factory(self.inputs, self.actions, **asked)
            if not isinstance(module, nn.Module):
                raise InputError(
                    f"{self._what} must be a torch.nn.Module; got {type(module).__name__}."
                )
            self.module = (copy.deepcopy(module) if self._is_reused else module).cpu().eval()
            size = getattr(module, "memory_size", 0)
            self.memory_size = whole_number(f"{self._what}'s memory_size", size, 0, MAX_MEMORY_SIZE)
            self.takes_fields = getattr(module, "takes_fields", False) is True
            with torch.no_grad():  # this also gives lazy layers their weights
                self(*(torch.zeros(_PROBED_ROWS, n) for n in (self.inputs, self.memory_size)))
        return self.module

    def __getstate__(self) -> dict[str, Any]:
        weights = {key: tensor.cpu() for key, tensor in self.module.state_dict().items()}
        return vars(self) | {"module": weights}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        with users_code(f"Copying the network {one_line(self.name)}"), torch_defaults():
            self._build().load_state_dict(state["module"])
        for parameter in self.module.parameters():
            parameter.requires_grad_(False)

    def frozen_copy(self) -> "CheckedModule":
        """A copy on the CPU that further training leaves alone."""
        return copy.copy(self)

    def __call__(self, inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The logits with the value as one more column, and the next memory."""
        return self.with_extras(inputs, memory)[:2]

    def with_extras(
        self, inputs: Tensor, memory: Tensor
    ) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """What a call gives, and the module's extra outputs by name."""
        if not (rows := len(inputs)):  # many modules cannot take an empty batch
            stand_ins = (each.new_zeros(_PROBED_ROWS, each.shape[1]) for each in (inputs, memory))
            outputs, _, extras = self.with_extras(*stand_ins)
            return outputs[:0], memory, {name: each[:0] for name, each in extras.items()}
        seen = self._fields(inputs) if self.takes_fields else inputs
        with users_code(self._what):
            parts = self.module(seen, memory) if self.memory_size else self.module(seen)
        listed = list(parts) if isinstance(parts, tuple | list) else [parts]
        extras = dict(listed.pop()) if len(listed) > 1 and isinstance(listed[-1], Mapping) else {}
        self._check_shapes(listed, extras, rows)
        outputs = torch.cat([parts[0], parts[1].reshape(rows, 1)], 1).float()
        return outputs, parts[2].float() if self.memory_size else memory, extras

    def _fields(self, inputs: Tensor) -> dict[str, Tensor]:
        inputs, encoder = inputs.clamp(0, 1), self._encoder  # a trial's random ones may lie outside
        fields = self.variant.view.counts(inputs)
        if encoder.events:
            events = inputs[:, self.variant.observation_size :]
            fields[EVENTS] = events.reshape(len(inputs), encoder.events, encoder.event_size)
        return fields

    def _check_shapes(self, parts: list[Any], extras: Mapping[str, Any], rows: int) -> None:
        wanted = {"logits": (rows, self.actions), "values": (rows,)}
        if self.memory_size:
            wanted["memory"] = (rows, self.memory_size)
        found = [tuple(x.shape) if isinstance(x, Tensor) else type(x).__name__ for x in parts]
        if found[1:2] == [(rows, 1)]:  # as a linear layer gives values
            found[1] = (rows,)
        if found != list(wanted.values()):
            raise InputError(
                f"{self._what} must return ({', '.join(wanted)}) as tensors of the shapes "
                f"{list(wanted.values())} for {rows} observations; got {found!r:.200}."
            )
        for name, extra in extras.items():
            if not (isinstance(extra, Tensor) and extra.shape[:1] == (rows,)):
                raise InputError(
                    f"{self._what}'s extra output {name!r:.80} must be a tensor with a row for "
                    "each observation."
                )
