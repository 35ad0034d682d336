"""Agents' games as Minari datasets. This needs the extra `minari`."""

from bunny_envs.errors import import_extra

for _module in ("minari", "h5py", "PIL"):
    import_extra(_module, "minari")

from bunny_envs.bridges.minari.dataset import record  # noqa: E402
from bunny_envs.bridges.minari.environment import make_env  # noqa: E402

__all__ = ["make_env", "record"]
