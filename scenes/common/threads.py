"""A parallel map for work that releases the global interpreter lock, such as hashing and decoding files."""

from collections.abc import Callable, Iterable, Iterator

from joblib import Parallel, delayed


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function(item)` for each of `items` in order, using one thread per available core."""
    yield from Parallel(-1, backend="threading", return_as="generator")(map(delayed(function), items))
