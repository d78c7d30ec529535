"""Warns when an attribute is set where that does nothing."""

from __future__ import annotations

import sys
import warnings
from typing import TYPE_CHECKING, ClassVar

from .errors import NoEffectWarning

_set = object.__setattr__


class WatchedAttributes:
    """Expects only the object's own methods, and those of a subclass, to set public attributes.

    For others it is no error, since a program may keep values of its own on any object.
    """

    _settable: ClassVar[tuple[str, ...]] = ()  # these take effect

    def _takes_effect(self, name: str) -> bool:
        return name in self._settable

    if not TYPE_CHECKING:  # with __setattr__, a type checker would accept any misspelt name

        def __setattr__(self, name, value):
            if name[0] != "_" and not self._takes_effect(name) and not _is_meant(self, name, value):
                warnings.warn(
                    f"setting {name} has no effect on what this {type(self).__name__} gives; pass "
                    f"what you want when you make one, or call one of its methods",
                    NoEffectWarning,
                    stacklevel=2,
                )
            _set(self, name, value)


def _is_meant(target: object, name: str, value: object) -> bool:
    declared = getattr(type(target), name, None)
    # A property has a setter that takes effect, or raises an error.
    if isinstance(declared, property) or (callable(declared) and callable(value)):
        return True
    caller = sys._getframe(2)
    code = caller.f_code
    is_method = code.co_argcount > 0 and code.co_varnames[0] == "self"
    return is_method and caller.f_locals.get("self") is target
