"""Results that are computed on first access, because naming a million patterns takes seconds."""

from collections.abc import Callable
from typing import Any


class Lazy:
    """A callable that caches the result of `function`. It is evaluated when pickled."""

    def __init__(self, function: Callable[[], Any] | None, value: Any = None) -> None:
        self.function = function
        self.value = value

    def __call__(self) -> Any:
        if (function := self.function) is not None:
            self.value = function()
            self.function = None
        return self.value

    def __reduce__(self) -> tuple[Any, ...]:
        return Lazy, (None, self())


class LazyAttribute:
    """A descriptor for a fitted attribute set by `set_lazy_attributes`. Assignment overrides it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return self
        if self.name not in vars(instance).get("_deferred", ()):
            raise AttributeError(f"{owner.__name__} has no {self.name} until it is fitted.")
        return vars(instance)["_deferred"][self.name]()


def set_lazy_attributes(instance: Any, **functions: Callable[[], Any]) -> None:
    """Replace the lazy attributes of `instance` by `functions`, each called on first access."""
    for name in functions:
        vars(instance).pop(name, None)
    vars(instance)["_deferred"] = {name: Lazy(function) for name, function in functions.items()}
