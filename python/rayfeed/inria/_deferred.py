"""Objects that are made when they are first used."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Callable

from ._lock import LOCK


class _Deferred:
    def __getattribute__(self, name: str) -> Any:
        return getattr(_made(self), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(_made(self), name, value)


def _made(shell: Any) -> Any:
    with LOCK:
        if issubclass(type(shell), _Deferred):  # unless another thread has just made it
            made = object.__getattribute__(shell, "_make")()
            object.__setattr__(shell, "__dict__", vars(made))
            object.__setattr__(shell, "__class__", type(made))
    return shell


@lru_cache(maxsize=None)
def _deferred_class(own: type) -> type:
    return type(own.__name__, (_Deferred, own), {})


def deferred(own: type, make: Callable[[], Any]) -> Any:
    """An instance of `own` that turns into the result of make() once an attribute is touched."""
    shell: Any = object.__new__(_deferred_class(own))
    object.__setattr__(shell, "_make", make)
    return shell
