"""Self-play training on bunny-envs. It needs the `train` extra."""

from bunny_envs.errors import import_extra

for _module in ("torch", "tensorboard", "threadpoolctl", "tomli_w"):
    import_extra(_module, "train")

from .run import Run, train  # noqa: E402

__all__ = ["Run", "train"]
