"""Work on many files at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

from asdsweep.errors import UserError

_MOST_THREADS = 8

T = TypeVar("T")
R = TypeVar("R")


def side_by_side(work: Callable[[T], R], files: Iterable[T]) -> Iterator[tuple[T, R | str]]:
    """Each file in order, with its result or with what is wrong with it."""

    def attempt(file: T) -> tuple[T, R | str]:
        try:
            return file, work(file)
        except UserError as error:
            return file, str(error)
        except (PermissionError, FileNotFoundError) as error:
            return file, f"can't be read: {error.strerror}."

    before = torch.get_num_threads()
    threads = min(before, _MOST_THREADS)
    coming: deque[Future[tuple[T, R | str]]] = deque()
    try:
        with ThreadPoolExecutor(threads, "", torch.set_num_threads, (1,)) as pool:
            for file in files:
                coming.append(pool.submit(attempt, file))
                if len(coming) > 2 * threads:  # results are large, so few may wait
                    yield coming.popleft().result()
            yield from (future.result() for future in coming)
    finally:
        torch.set_num_threads(before)
