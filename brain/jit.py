"""The decorator that every compiled kernel wears."""

from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise, while NaN and infinity keep their meaning.
_SAFE_FASTMATH = {"reassoc", "contract", "nsz", "arcp"}


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile with Numba, cached beside the source or, on a read-only install, in the user's cache."""
    options = {"fastmath": _SAFE_FASTMATH, "error_model": "numpy", "nogil": True} | options

    def compile_(function: Function) -> Function:
        try:
            return cast("Function", numba.njit(cache=True, **options)(function))
        except RuntimeError:  # Numba found no folder that it may write to.
            return cast("Function", numba.njit(**options)(function))

    return compile_ if function is None else compile_(function)
