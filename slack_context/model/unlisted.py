"""Keeps what a model must not be sent out of a dataclass that is serialised by accident."""

from collections.abc import Callable
from dataclasses import InitVar, make_dataclass
from typing import Any, TypeVar

T = TypeVar("T", bound=type[Any])


def unlisted(name: str) -> Callable[[T], T]:
    """A decorator, above `@dataclass`, that hides a field from `asdict`, pydantic and their like.

    They all skip an init-only field. It is still an attribute, is compared, and is copied by `replace`.
    """

    def hide(cls: T) -> T:
        init_only: Any = make_dataclass("InitOnly", [(name, InitVar, None)])
        cls.__dataclass_fields__[name] = init_only.__dataclass_fields__[name]
        return cls

    return hide
