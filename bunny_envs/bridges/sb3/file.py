"""The network in a file from `MaskablePPO.save`, if it is known to be the stock one.

The file describes each pickled setting in JSON too. We read that, and never unpickle anything.
"""

import ast
import base64
import io
import json
import pickletools
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from bunny_envs.agents.policies.header import MAX_BYTES
from bunny_envs.agents.policies.layers import Layer
from bunny_envs.agents.policies.policy import Policy
from bunny_envs.bridges.sb3.inputs import (
    Shapes,
    check_layout,
    check_unchanged,
    trained_encoder,
    warn_of_unmasked_training,
)
from bunny_envs.errors import InputError, import_extra
from bunny_envs.runtime.state.variant import Variant

_MASKED, _UNMASKED = "sb3_contrib.common.maskable.policies", "stable_baselines3.common.policies"
_STOCK_POLICY = re.compile(r"<function (Maskable)?(MultiInput)?ActorCriticPolicy\.__init__ ")
_ACTIVATIONS = {
    f"<class 'torch.nn.modules.activation.{name}'>": name.lower() for name in ("ReLU", "Tanh")
}
_EXTRACTORS = [
    f"<class 'stable_baselines3.common.torch_layers.{name}Extractor'>"
    for name in ("Flatten", "Combined")
]
_HARMLESS_SETTINGS = {
    ":serialized:",
    ":type:",
    "net_arch",
    "normalize_images",
    "optimizer_class",
    "optimizer_kwargs",
    "ortho_init",
    "share_features_extractor",
}
_STOCK_TENSOR = re.compile(
    r"(mlp_extractor\.(policy|value)_net\.\d*[02468]|action_net|value_net)\.(weight|bias)"
)
_FIELD = re.compile(r"'(\w+)': Box\(.*?(\([\d, ]*\)), \w+\)", re.DOTALL)


def load_saved_model(path: Path, variant: Variant) -> Policy:
    """The saved model as a `Policy` that plays exactly as it does."""
    torch = import_extra("torch", "train")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(item.file_size for item in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")
            data = json.loads(archive.read("data"))
            tensors = torch.load(io.BytesIO(archive.read("policy.pth")), "cpu", weights_only=True)
        activation = _stock_activation(path, data, tensors)
        encoder = _check_inputs(path, data, variant)
        layers = mlp_policy_layers(tensors)
    except InputError:
        raise
    except Exception as error:  # several libraries read the file, each with errors of its own
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path} is not a model saved by MaskablePPO ({reason}).") from None
    policy = Policy(variant, layers, activation, encoder=encoder)
    if not policy.fits or policy.has_values:
        raise InputError(f"{path} is damaged, or its training diverged: it has no usable network.")
    if data["policy_class"]["__module__"] == _UNMASKED:
        warn_of_unmasked_training(str(path))
    return policy


def mlp_policy_layers(tensors: Mapping[str, Any]) -> list[Layer]:
    """The acting layers in the `state_dict` of Stable-Baselines3's `MlpPolicy`."""
    names = [
        name.removesuffix(".weight")
        for name in tensors
        if name.startswith(("mlp_extractor.policy_net.", "action_net.")) and name.endswith("weight")
    ]
    return [
        Layer(*(tensors[f"{name}.{part}"].cpu().numpy().copy() for part in Layer._fields))
        for name in names
    ]


def _stock_activation(path: Path, data: Mapping[str, Any], tensors: Mapping[str, Any]) -> str:
    """The activation of a network that is stock in every other way."""

    def refuse(reason: str) -> NoReturn:
        raise InputError(
            f"{path} is not a plain MlpPolicy or MultiInputPolicy with ReLU or Tanh: {reason}. "
            "Load it yourself, and pass the model, or a module:factory that returns it."
        )

    policy, settings = data["policy_class"], dict(data["policy_kwargs"])
    module = policy["__module__"]
    if module not in (_MASKED, _UNMASKED) or not _STOCK_POLICY.match(policy.get("__init__", "")):
        refuse(f"its policy is another class, from {module}")
    activation = settings.pop("activation_fn", None)
    if activation is not None and activation not in _ACTIVATIONS:
        refuse(f"its activation is {activation}")
    if settings.get("features_extractor_class") in _EXTRACTORS:
        del settings["features_extractor_class"]
    if others := [key for key in settings if key not in _HARMLESS_SETTINGS and settings[key]]:
        refuse(f"it sets {others[0]}")
    if others := [name for name in tensors if not _STOCK_TENSOR.fullmatch(name)]:
        refuse(f"it has the weights {others[0]}")
    return _ACTIVATIONS.get(activation, "tanh")


def _check_inputs(path: Path, data: Mapping[str, Any], variant: Variant) -> str:
    """The encoder that the model was trained on."""
    space, actions = data["observation_space"], data["action_space"].get("n")
    shapes: Shapes
    if "spaces" in space:
        shapes = {name: ast.literal_eval(shape) for name, shape in _FIELD.findall(space["spaces"])}
    else:
        shapes = tuple(space["_shape"])
    encoder = trained_encoder(shapes, actions and int(actions), variant, str(path))
    check_layout(data["action_space"].get("layout_key"), variant, str(path))
    # The stock network joins the fields in their order. In ours, that gives the flat vector.
    if encoder.name == "dict" and list(shapes) != [field.name for field in variant.view.fields]:
        raise InputError(f"{path} takes the fields of the `dict` encoder in another order.")
    last_seen = _arrays_in(data.get("_last_obs"))
    check_unchanged(last_seen, data.get("_last_original_obs") is not None, str(path))
    return encoder.name


def _arrays_in(setting: Mapping[str, Any] | None) -> list[np.ndarray]:
    """The float32 buffers in a pickled setting. Listing a pickle's opcodes runs none of them."""
    if setting is None:
        return []
    opcodes = pickletools.genops(base64.b64decode(setting[":serialized:"]))
    buffers = [value for _, value, _ in opcodes if isinstance(value, bytes | bytearray)]
    return [np.frombuffer(each, np.float32) for each in buffers if each and len(each) % 4 == 0]
