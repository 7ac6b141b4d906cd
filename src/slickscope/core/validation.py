"""Check arguments against their type annotations. This module imports only the standard library."""

import os
import reprlib
from annotationlib import Format, get_annotations
from collections.abc import Callable, Iterable, Iterator
from functools import cache, wraps
from inspect import Parameter, signature
from itertools import chain
from numbers import Integral, Number, Real
from types import NoneType
from typing import Any, TypeAliasType, Union, get_args, get_origin, is_protocol

from slickscope.core.errors import UsageError

TYPE_DESCRIPTIONS: dict[object, str] = {
    bool: "True or False",
    int: "an integer",
    float: "a number",
    str: "a string",
    os.PathLike: "a path",
    Callable: "a function",
    NoneType: "None",
}


def validate_arguments[**Parameters, Result](
    function: Callable[Parameters, Result],
) -> Callable[Parameters, Result]:
    """Make a public function raise `UsageError` for an argument of the wrong type.

    An iterator, such as that of `Path.glob`, is passed on as a list, which can be read repeatedly.
    """

    @cache
    def inspect_parameters() -> tuple[list[str], dict[str, Any]]:
        parameters = signature(function, annotation_format=Format.FORWARDREF).parameters.values()
        positional_names = [
            parameter.name
            for parameter in parameters
            if parameter.kind is Parameter.POSITIONAL_OR_KEYWORD
        ]
        return positional_names, get_annotations(function, format=Format.FORWARDREF)

    @wraps(function)
    def call_validated(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        positional_names, annotations = inspect_parameters()
        for name, value in chain(zip(positional_names, args, strict=False), kwargs.items()):
            if name in annotations:
                check_type(name, value, annotations[name])
        positional: Any = map(_consume_iterator, args)
        keywords: Any = {name: _consume_iterator(value) for name, value in kwargs.items()}
        return function(*positional, **keywords)

    return call_validated


def _consume_iterator(value: object) -> object:
    return list(value) if isinstance(value, Iterator) else value


def check_type(name: str, value: object, annotation: object) -> None:
    """Raise `UsageError` unless `value` fits `annotation`, the type of the parameter `name`."""
    expected_types = list_union_members(annotation)
    if any(_is_instance(value, expected_type) for expected_type in expected_types):
        return
    descriptions = dict.fromkeys(map(_describe_type, expected_types))
    raise UsageError(f"`{name}` must be {' or '.join(descriptions)}, got {reprlib.repr(value)}.")


def list_union_members(annotation: object) -> list[object]:
    """Flatten unions and aliases, and drop type arguments: `list[int] | None` has two members."""
    origin = get_origin(annotation) or annotation
    if isinstance(origin, TypeAliasType):
        try:
            return list_union_members(origin.__value__)
        except NameError:  # it refers to a name that is imported only for type checking
            return [origin]
    if origin is Union:
        return [member for part in get_args(annotation) for member in list_union_members(part)]
    return [origin]


def _is_instance(value: object, expected_type: object) -> bool:
    is_boolean = type(value).__name__ == "bool"  # NumPy's scalar has the same name
    if expected_type is bool:
        return is_boolean
    if expected_type is int:
        return isinstance(value, Integral) and not is_boolean
    if expected_type is float:
        return isinstance(value, Real) and not is_boolean
    if expected_type in (Any, object):
        return True
    if not isinstance(expected_type, type) or is_protocol(expected_type):
        # A protocol or an unresolved name is left to the code that uses the value.
        return value is not None and not isinstance(value, Number)
    if _is_generic_collection(expected_type):
        return isinstance(value, Iterable) or hasattr(value, "__array_interface__")
    return isinstance(value, expected_type)


def _is_generic_collection(expected_type: type) -> bool:
    """Return whether the type is a list, tuple, array or the like, which are interchangeable."""
    is_generic = expected_type.__module__ in ("builtins", "collections.abc", "numpy")
    return is_generic and issubclass(expected_type, Iterable) and expected_type is not str


def _describe_type(expected_type: object) -> str:
    if expected_type in TYPE_DESCRIPTIONS:
        return TYPE_DESCRIPTIONS[expected_type]
    name = getattr(expected_type, "__name__", None) or getattr(expected_type, "__forward_arg__", "")
    return "an array" if name == "ndarray" else f"a {name or 'value of another type'}"
