"""scikit-learn's conventions for constructor options, without importing it."""

import inspect
from functools import cache
from typing import Any, Self


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return {name: option.default for name, option in inspect.signature(kind).parameters.items()}


class Estimator:
    """Each constructor argument is kept, untouched, as the attribute of the same name."""

    def _keep_options(self, arguments: dict[str, Any]) -> None:
        for name in _defaults(type(self)).keys() & arguments.keys():
            setattr(self, name, arguments[name])

    def _is_option(self, name: str) -> bool:
        return name in _defaults(type(self))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _defaults(type(self))}

    def set_params(self, **options: Any) -> Self:
        if unknown := options.keys() - _defaults(type(self)).keys():
            raise ValueError(f"{type(self).__name__} has no option {', '.join(sorted(unknown))}")
        self._keep_options(options)
        return self

    def __repr__(self) -> str:
        defaults = _defaults(type(self))
        chosen = [
            f"{k}={value!r}" for k, value in self.get_params().items() if repr(value) != repr(defaults[k])
        ]
        return f"{type(self).__name__}({', '.join(chosen)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags  # Only scikit-learn itself calls this.

        return Tags(None, TargetTags(required=False), input_tags=InputTags(allow_nan=True))
