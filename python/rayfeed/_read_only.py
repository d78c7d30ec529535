"""Makes it an error to set an attribute where that would do nothing."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, ClassVar

_set = object.__setattr__


class ReadOnly:
    """Public attributes are set only by the object's own methods, and by those of a subclass."""

    _settable: ClassVar[tuple[str, ...]] = ()  # but for these, which take effect

    def _may_set(self, name: str) -> bool:
        return name in self._settable

    if not TYPE_CHECKING:  # or any misspelt name would pass the type checker

        def __setattr__(self, name, value):
            if name[0] == "_" or self._may_set(name) or _is_allowed(self, name, value):
                return _set(self, name, value)
            kind = type(self).__name__
            raise AttributeError(
                f"setting {name} would have no effect on this {kind}; pass what you want when you "
                f"make one, or call one of its methods"
            )


def _is_allowed(target: object, name: str, value: object) -> bool:
    declared = getattr(type(target), name, None)
    has_setter = isinstance(declared, property) and declared.fset is not None
    replaces_method = callable(declared) and callable(value)
    caller = sys._getframe(2)
    code = caller.f_code
    by_itself = code.co_argcount > 0 and code.co_varnames[0] == "self"
    return has_setter or replaces_method or (by_itself and caller.f_locals["self"] is target)
