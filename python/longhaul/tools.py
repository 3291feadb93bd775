"""Python functions as tools."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, get_type_hints, overload

from ._docstrings import split_docstring
from ._json import to_json
from ._schema import NO_DEFAULT, Member, Shape, shape_of_members
from ._threads import call

P = ParamSpec("P")
R = TypeVar("R")

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")


@dataclass(frozen=True)
class ToolContext:
    """Who calls a tool. A parameter of this type is filled in by the SDK, and hidden from the model."""

    run: str
    agent: str
    workspace: Path


class ToolError(Exception):
    """Fails a call with exactly this message. Any other exception is reported with its type."""


class Tool(Generic[P, R]):
    """A function that agents can call. Calling it from Python calls the function as before."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        name: str | None = None,
        description: str | None = None,
        only_reads: bool = False,
        needs_approval: bool = False,
    ) -> None:
        underlying = _underlying(function)
        functools.update_wrapper(self, underlying, updated=())
        self.function = function
        self.name = name or name_of(function)
        self.only_reads = only_reads
        self.needs_approval = needs_approval
        if not _NAME.fullmatch(self.name):
            raise ValueError(
                f"{self.name!r} cannot name a tool: use a letter, then up to 63 letters, digits, _ or -. "
                "Give another with tool(function, name=...)."
            )
        self._signature = inspect.signature(function)
        summary, self._described = split_docstring(underlying.__doc__ or "", self._signature.parameters)
        self.description = description or summary or None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Tool[..., R]:
        """Binds a tool that was written as a method."""
        if instance is None or not inspect.isfunction(self.function):
            return self
        return Tool(
            self.function.__get__(instance, owner),
            name=self.name,
            description=self.description,
            only_reads=self.only_reads,
            needs_approval=self.needs_approval,
        )

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    @property
    def parameters(self) -> dict[str, Any]:
        """The JSON Schema of the arguments."""
        return self._shape.schema

    @property
    def source(self) -> str:
        """The function's code, or its signature where Python has kept no code."""
        try:
            return inspect.getsource(_underlying(self.function))
        except (OSError, TypeError):
            return f"def {self.name}{self._signature}: ..."

    async def invoke(self, arguments: Mapping[str, Any], context: ToolContext) -> str:
        """Calls the function with a model's JSON arguments, and returns the text for the model."""
        values = self._shape.convert(dict(arguments))
        positional = []
        for name, parameter in self._signature.parameters.items():
            if self._hints.get(name) in (ToolContext, ToolContext | None):
                values[name] = context
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(values.pop(name, parameter.default))
        value = await call(self.function, *positional, **values)
        # A generator has done nothing yet, and may still fail.
        if inspect.isgenerator(value):
            value = await call(list, value)
        elif inspect.isasyncgen(value):
            value = [item async for item in value]
        if isinstance(value, str):
            return value
        try:
            return "Done." if value is None else to_json(value, fallback=str)
        except (TypeError, ValueError):
            # The call has had its effect, so it must not be reported as failed.
            return repr(value)

    @functools.cached_property
    def _hints(self) -> dict[str, Any]:
        """Read at first use, by when the classes that the annotations name have been defined."""
        function = inspect.unwrap(_underlying(self.function))
        parameters = self._signature.parameters.values()

        def holder() -> None:
            """Leaves out the return type, which need not be known at run time."""

        holder.__annotations__ = {
            each.name: each.annotation for each in parameters if each.annotation is not each.empty
        }
        return get_type_hints(holder, getattr(function, "__globals__", {}), include_extras=True)

    @functools.cached_property
    def _shape(self) -> Shape:
        members, others = [], NO_DEFAULT
        try:
            for name, parameter in self._signature.parameters.items():
                hint, default = self._hints.get(name, Any), parameter.default
                if parameter.kind is parameter.VAR_KEYWORD:
                    others = hint
                elif parameter.kind is not parameter.VAR_POSITIONAL and hint not in (ToolContext, ToolContext | None):
                    members.append(Member(name, hint, default is NO_DEFAULT, default, self._described.get(name)))
            return shape_of_members(members, others)
        except (TypeError, NameError) as error:
            raise TypeError(f"The parameters of the tool {self.name} cannot be described: {error}") from error


def _underlying(function: Callable[..., Any]) -> Callable[..., Any]:
    while isinstance(function, functools.partial):
        function = function.func
    return function


def name_of(function: Callable[..., Any]) -> str:
    if isinstance(function, Tool):
        return function.name
    return str(getattr(_underlying(function), "__name__", type(function).__name__))


@overload
def tool(
    function: Callable[P, R],
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    only_reads: bool = False,
    needs_approval: bool = False,
) -> Tool[P, R]: ...
@overload
def tool(
    *, name: str | None = None, description: str | None = None, only_reads: bool = False, needs_approval: bool = False
) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Makes a tool of a function, from its signature, types and docstring.

    Args:
        name: By default the function's.
        description: By default the docstring. With neither, the model writes one from the source.
        only_reads: It changes nothing, so it is allowed in read-only mode, and called again after a crash.
        needs_approval: Each call is put to `on_approval`, or stops the run as `waiting`.
    """
    return functools.partial(Tool, **options) if function is None else Tool(function, **options)
