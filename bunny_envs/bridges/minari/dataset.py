"""`record`: check a request, write the dataset out of sight, and then give it its name."""

import itertools
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import minari
import numpy as np
from gymnasium import spaces
from minari.dataset.minari_storage import METADATA_FILE_NAME, MinariStorage
from minari.namespace import create_namespace, list_local_namespaces
from minari.storage import get_dataset_path

from bunny_envs._support.files import FileFormat
from bunny_envs._support.folders import lock_folder
from bunny_envs._support.generators import global_generators
from bunny_envs._support.settings import whole_number
from bunny_envs.agents import sees_hidden_cards
from bunny_envs.agents.seating import seats_apart
from bunny_envs.arena.matches.entrants import Entrant, enter
from bunny_envs.bridges.minari.environment import env_spec, storable
from bunny_envs.bridges.minari.episodes import NamedAgent, Quota, Recorder
from bunny_envs.bridges.minari.storage import FILE_NAME, EpisodeWriter
from bunny_envs.engine.game import Game
from bunny_envs.engine.rng import check_seed, derive_seeds
from bunny_envs.envs.encoders import Encoder
from bunny_envs.errors import BunnyError, InputError
from bunny_envs.games import PACKAGED, load_game, make_variant
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.version import __version__

FORMAT = FileFormat("dataset", 2)
DEFAULT_GAMES = 1000
MAX_BUDGET = 1_000_000_000
_MAX_ID = 200
_ID = re.compile(r"([-\w]{2,}/)*[-\w]+-v(0|[1-9][0-9]*)", re.ASCII)
_DATA = "data"  # Minari takes any folder that holds one of this name for a dataset
_AGENT_SEEDS = 1  # their family of seeds


def record(
    game: str | Game | Variant,
    agents: Any,
    dataset_id: str | None = None,
    *,
    games: int | None = None,
    decisions: int | None = None,
    seed: int = 0,
    encoder: str = "flat",
    progress: Callable[[int, int], object] | None = None,
    **options: Any,
) -> "minari.MinariDataset":
    """Play agents, and store their games as a new Minari dataset with an episode for each seat.

    If an agent fails or Ctrl-C is pressed, the games so far are kept as `NAME_unfinished-vN`.

    Args:
        game: A game's name, `module:attribute`, a `Game` or a `Variant`.
        agents: Anything that `make_agent` takes, for all seats, or a list with one for each seat.
        dataset_id: The new dataset's id. The default is like `dumb_bunny-v0/heuristic-v0`.
        games: How many games to record; 1,000 by default.
        decisions: In place of `games`: record whole games until they hold this many decisions.
        seed: Fixes the deals and the agents' random choices.
        encoder: The form of the stored observations: `flat`, `dict`, `history` or `history:N`.
        progress: Called with the games or decisions done, and the total.
        **options: `num_players` and the game's own options.
    """
    variant = make_variant(game, **options)
    budget, seed = _budget(games, decisions), check_seed(seed)
    encoding = Encoder(variant, encoder)
    sources, seating = _seating(agents, variant)
    *agent_seeds, global_seed = derive_seeds(seed, len(sources) + 1, _AGENT_SEEDS).tolist()
    with global_generators(global_seed):
        entrants = enter(sources, variant)
    if dataset_id is None:
        names = " ".join(map(_explicit_name, entrants))
        words = re.sub(r"\W+", "_", names, flags=re.ASCII).strip("_")
        dataset_id = f"{variant.game.id}/{words[-_MAX_ID // 2 :]}-v0"

    with _draft(dataset_id) as folder, global_generators(global_seed):
        players = []
        for place, entrant in enumerate(entrants):
            agent = entrant.seated(agent_seeds[place])
            chooser = seats_apart(agent, np.array([seating]) == place)
            players.append(NamedAgent(entrant.name, _explicit_name(entrant), agent, chooser))
        block = max(min(entrant.block_games for entrant in entrants), 1)
        recorder = Recorder(
            encoding, players, np.array(seating), seed, budget, block, progress or (lambda *_: None)
        )
        storage, seated = _new_storage(folder, encoding), [players[each] for each in seating]
        stop = None
        with closing(EpisodeWriter(folder / FILE_NAME, encoding, seated)) as writer:
            try:
                for block_of_games in recorder.blocks():
                    writer.write(block_of_games)
                _check_free(dataset_id)  # Minari's own tools take no lock
            except (KeyboardInterrupt, BunnyError) as error:
                if not writer.episodes:
                    raise
                stop, dataset_id = error, _spare_id(dataset_id)
        described = _described(encoding, seated, seed, writer, stop is None)
        storage.update_metadata(
            described | {"dataset_id": dataset_id, "dataset_size": float(storage.get_size())}
        )
        _publish(folder, dataset_id)
    if stop:
        stop.add_note(f"The first {writer.games:,} games are kept, as the dataset {dataset_id}.")
        raise stop
    return minari.load_dataset(dataset_id)


def _explicit_name(entrant: Entrant) -> str:
    return str(entrant.spec) if entrant.shipped else entrant.name


def _new_storage(folder: Path, encoding: Encoder) -> MinariStorage:
    variant = encoding.variant
    observations, actions = storable(encoding.space()), spaces.Discrete(variant.num_actions)
    storage = MinariStorage.new(folder, observations, actions, env_spec(encoding), "hdf5")
    game = variant.game
    if encoding.name == "dict" and game.id in PACKAGED and game is load_game(game.id):
        # Minari then asks the environment, so that the dataset opens with no import of ours.
        metadata = MinariStorage.read_raw_metadata(folder)
        del metadata["observation_space"]
        (folder / METADATA_FILE_NAME).write_text(json.dumps(metadata))
    return storage


def _described(
    encoding: Encoder, seated: list[NamedAgent], seed: int, writer: EpisodeWriter, finished: bool
) -> dict[str, Any]:
    """A dataset's metadata: Minari's own keys, and ours under `bunny_envs`."""
    variant, seeing = encoding.variant, [sees_hidden_cards(each.agent) for each in seated]
    labels = dict.fromkeys(
        each.explicit_name + " (sees hidden cards)" * sees
        for each, sees in zip(seated, seeing, strict=True)
    )
    about = {
        "release": __version__,
        **variant.spec(),
        "encoder": encoding.name,
        "action_names": variant.action_names,
        "agents": [each.name for each in seated],
        "sees_hidden_cards": seeing,
        "seed": seed,
        "games": writer.games,
        "finished": finished,
    }
    return {
        "minari_version": minari.__version__,
        "total_episodes": writer.episodes,
        "total_steps": writer.steps,
        "algorithm_name": ", ".join(labels),
        "description": f"{writer.games:,} games of {variant}, in an episode for each seat.",
        "bunny_envs": FORMAT.header() | about,
    }


def _budget(games: int | None, decisions: int | None) -> Quota:
    if decisions is None:
        wanted = DEFAULT_GAMES if games is None else games
        return Quota("games", whole_number("games", wanted, 1, MAX_BUDGET))
    if games is not None:
        raise InputError("Give a number of games or a number of decisions, not both.")
    return Quota("decisions", whole_number("decisions", decisions, 1, MAX_BUDGET))


def _seating(agents: Any, variant: Variant) -> tuple[list[Any], list[int]]:
    """The different agents, and which of them has each seat."""
    is_list = isinstance(agents, Sequence) and not isinstance(agents, str)
    seats = list(agents) if is_list else [agents]
    if len(seats) not in (1, variant.players):
        raise InputError(
            f"Give one agent for all seats, or one for each seat of {variant}; got {len(seats)}."
        )
    seats *= variant.players // len(seats)
    keys = [os.fspath(each) if isinstance(each, str | os.PathLike) else id(each) for each in seats]
    different = dict(zip(keys, seats, strict=True))
    return list(different.values()), [list(different).index(key) for key in keys]


@contextmanager
def _draft(dataset_id: str) -> Iterator[Path]:
    """A hidden folder for the data. Unless it is published, nothing is left of it."""
    _check_free(dataset_id)
    root = get_dataset_path().absolute()  # Minari's `get_size` fails on a relative path
    hidden = root / f".{dataset_id.replace('/', '.')}.partial"
    draft = hidden / "dataset"
    with lock_folder(hidden):
        try:
            shutil.rmtree(draft, ignore_errors=True)  # what a killed recording left
            draft.mkdir()
            yield draft / _DATA
        finally:
            shutil.rmtree(hidden, ignore_errors=True)


def _publish(data: Path, dataset_id: str) -> None:
    namespace = dataset_id.rpartition("/")[0]
    if namespace and namespace not in list_local_namespaces():
        create_namespace(namespace)
    data.parent.rename(get_dataset_path() / dataset_id)


def _spare_id(dataset_id: str) -> str:
    """A free id for the games of a recording that stopped, which leaves its own id free too."""
    ids = (f"{dataset_id.rpartition('-')[0]}_unfinished-v{n}" for n in itertools.count())
    return next(each for each in ids if not os.path.lexists(get_dataset_path() / each))


def _check_free(dataset_id: Any) -> None:
    if not (
        isinstance(dataset_id, str) and len(dataset_id) <= _MAX_ID and _ID.fullmatch(dataset_id)
    ):
        raise InputError(
            f"A dataset's id looks like name-v0 or namespace/name-v0, in at most {_MAX_ID} "
            f"letters, digits, hyphens and underscores; got {dataset_id!r:.80}."
        )
    root = get_dataset_path()
    for namespace in Path(dataset_id).parents[:-1]:
        if namespace.name == _DATA or (root / namespace / _DATA).exists():
            raise InputError(f"Minari would take the namespace {namespace} for a dataset's folder.")
    if os.path.lexists(root / dataset_id):
        raise InputError(
            f"The dataset {dataset_id} already exists, in {root / dataset_id}. "
            "Delete it, or choose another id with --id."
        )
