"""For `bunny bench`: PPO's speed beside MaskablePPO's, and its use of the processor."""

import tempfile
from typing import Any

import numpy as np
import torch

from bunny_envs import make_single
from bunny_envs.bench.meter import Contender
from bunny_envs.runtime.state.variant import Variant

from .algorithms.ppo import PPO
from .job import Job
from .networks import make_network
from .runs.prepare import make_job
from .runs.train import finished_results, train

HIDDEN = (128, 128)
GAMES, HORIZON, EPOCHS, MINIBATCH = 256, 64, 2, 4096
SIDE = 2048  # of a large matrix


def contenders(variant: Variant) -> dict[str, Contender]:
    """All have the same layers, rollout, minibatch and epochs, and one thread."""
    torch.set_num_threads(1)
    jobs = {job.config.precision: job for job in (_job(variant, p) for p in ("float32", "auto"))}
    found = {"MaskablePPO, float32": _maskable_ppo(variant)}
    for precision, job in jobs.items():
        found[f"PPO, {precision}"] = _ppo(job)
        found[f"bare network, {precision}"] = _bare(job)
    return found


def _job(variant: Variant, precision: str) -> Job:
    sizes = {"hidden": HIDDEN, "num_envs": GAMES, "horizon": HORIZON, "precision": precision}
    hparams = {"epochs": EPOCHS, "minibatch": MINIBATCH, "keep": 1}
    rules = {"curriculum": (), "options": variant.keywords(), "network": "mlp"}
    return make_job(variant.game, {"ppo": hparams, **sizes, **rules}).on_this_machine()


def _ppo(job: Job) -> Contender:
    ppo, rng = PPO(job), np.random.default_rng(0)

    def work() -> int:
        ppo.update(0, 0, rng)
        return ppo.steps_per_update

    return Contender(work)


def _bare(job: Job) -> Contender:
    """Only the forward and backward passes that PPO needs, on inputs that are ready to hand."""
    variant = job.variant
    network = make_network(job)
    inputs = torch.rand(MINIBATCH, variant.observation_size).to(job.dtype)
    grads = torch.rand(MINIBATCH, variant.num_actions + 1)

    def work() -> int:
        for _ in range(HORIZON):
            network.infer(inputs[:GAMES])
        for _ in range(EPOCHS * GAMES * HORIZON // MINIBATCH):
            torch.autograd.backward(network(inputs), grads)
        return GAMES * HORIZON

    return Contender(work)


def _maskable_ppo(variant: Variant) -> Contender:
    """On ordinary Gymnasium environments. One trunk serves actor and critic, as in ours."""
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
    from stable_baselines3.common.vec_env import DummyVecEnv

    class Trunk(BaseFeaturesExtractor):
        def __init__(self, space: Any) -> None:
            super().__init__(space, HIDDEN[-1])
            self.layers = torch.nn.Sequential(*create_mlp(space.shape[0], -1, list(HIDDEN)))

        def forward(self, observations: torch.Tensor) -> Any:
            return self.layers(observations)

    model = MaskablePPO(
        "MlpPolicy",
        DummyVecEnv([lambda: make_single(variant, opponents="random")] * GAMES),
        n_steps=HORIZON,
        batch_size=MINIBATCH,
        n_epochs=EPOCHS,
        policy_kwargs={"features_extractor_class": Trunk, "net_arch": []},
        device="cpu",
    )

    def work() -> int:
        model.learn(GAMES * HORIZON, reset_num_timesteps=False)
        return GAMES * HORIZON

    return Contender(work)


def default_rate(variant: Variant, threads: int, seconds: float) -> float:
    """The steps a second of the default recipe, under the real rules, on this many cores."""
    short: dict[str, Any] = {"minutes": seconds / 60} if seconds else {"steps": 1}
    short |= {"curriculum": (), "evaluations": 0, "evaluation_deals": 2}
    with tempfile.TemporaryDirectory(prefix="bunny-") as out:
        rules = variant.keywords()
        run = train(variant.game, out=out, quiet=True, threads=threads, options=rules, **short)
    results = finished_results(run)
    return float(results["steps"] / results["seconds"])


def default_operations(variant: Variant) -> float:
    """The multiplications and additions of the default network, for each step that is played."""
    ppo = PPO(make_job(variant.game, {"options": variant.keywords()}))
    first, *rest = (2 * each.numel() for each in ppo.network.parameters if each.ndim == 2)
    # A backward pass costs two forward passes, but the observations need no gradient.
    learnt = ppo.hparams.epochs * ppo.hparams.keep
    return first + sum(rest) + learnt * (2 * first + 3 * sum(rest))


def matrix_product() -> Contender:
    """A large `float32` product on one thread, counted in multiplications and additions."""
    torch.set_num_threads(1)
    matrix = torch.rand(SIDE, SIDE)
    return Contender(lambda: 2 * SIDE * (matrix @ matrix).numel())
