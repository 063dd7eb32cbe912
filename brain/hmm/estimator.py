"""scikit-learn's conventions for constructor options, without importing it."""

import inspect
from importlib import import_module
from typing import Any, ClassVar, Self


class Estimator:
    """Each constructor argument is kept, untouched, as the attribute of the same name."""

    _defaults: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        if "n_components" in getattr(cls, "_defaults", ()):
            return  # A user's subclass keeps the options of the model that it extends.
        options = list(inspect.signature(cls.__init__).parameters.values())[1:]
        cls._defaults = {option.name: option.default for option in options}

    def _keep_options(self, arguments: dict[str, Any]) -> None:
        for name in self._defaults.keys() & arguments.keys():
            setattr(self, name, arguments[name])

    def _is_option(self, name: str) -> bool:
        return name in self._defaults

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults}

    def set_params(self, **options: Any) -> Self:
        if unknown := options.keys() - self._defaults.keys():
            raise ValueError(f"{type(self).__name__} has no option {', '.join(sorted(unknown))}")
        self._keep_options(options)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults
        chosen = [
            f"{k}={value!r}" for k, value in self.get_params().items() if repr(value) != repr(defaults[k])
        ]
        return f"{type(self).__name__}({', '.join(chosen)})"

    def __sklearn_tags__(self) -> Any:
        utils = import_module("sklearn.utils")  # Only scikit-learn itself calls this.
        return utils.Tags(None, utils.TargetTags(required=False), input_tags=utils.InputTags(allow_nan=True))
