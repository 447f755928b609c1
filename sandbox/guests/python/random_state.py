"""Seeds `random`, NumPy and PyTorch for one episode, including the generators that are created without a seed."""

import contextlib
import random
import sys
from collections.abc import Iterator
from typing import Any

from .values import numpy

_seed_generator = random.Random.seed
# PyTorch's seed, until it has been imported.
_pending_torch_seed: int | None = None


def install_hooks() -> None:
    """Makes a generator that has no seed take one from the `random` module, in place of the system's entropy."""

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        _seed_generator(self, random.getrandbits(128) if a is None else a, version)

    setattr(random.Random, "seed", seed)  # noqa: B010
    setattr(random, "seed", seed.__get__(vars(random)["_inst"]))  # noqa: B010
    if numpy:
        numpy.random.bit_generator.randbits = random.getrandbits
    _seed_global_generators(0)


def seed_episode(seed_words: list[int]) -> None:
    global _pending_torch_seed
    seed = sum(word << 32 * index for index, word in enumerate(seed_words))
    _seed_global_generators(seed)
    _pending_torch_seed = seed % 2**64
    _seed_torch()


@contextlib.contextmanager
def use_library_stream() -> Iterator[None]:
    """Surrounds a library's import, so that an episode gets the same numbers whether or not the library was preloaded."""
    python_state, numpy_state = random.getstate(), numpy and numpy.random.get_state(legacy=False)
    _seed_global_generators(0)
    try:
        yield
    finally:
        random.setstate(python_state)
        if numpy:
            numpy.random.set_state(numpy_state)
        _seed_torch()


def _seed_global_generators(seed: int) -> None:
    random.seed(seed)
    if numpy:
        numpy.random.seed([random.getrandbits(32) for _ in range(4)])


def _seed_torch() -> None:
    global _pending_torch_seed
    generator = getattr(sys.modules.get("torch"), "default_generator", None)
    if generator is not None and _pending_torch_seed is not None:
        generator.manual_seed(_pending_torch_seed)
        _pending_torch_seed = None
