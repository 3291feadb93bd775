"""What the SDK raises. A turn that merely ends badly is a `Result`, not an exception."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .results import Result


class LonghaulError(Exception):
    """Longhaul could not do what was asked: a bad setting, an unknown run, a missing binary."""


class RunIncomplete(LonghaulError):
    """The output of a turn that did not complete was asked for."""

    def __init__(self, result: Result[Any]) -> None:
        super().__init__(f"Run {result.run} has no output, since it is {result.status}: {result.text}")
        self.result = result


class RunTimeout(LonghaulError, TimeoutError):
    """The turn outlasted its `timeout`, and was cancelled. `resume(error.result)` continues it."""

    def __init__(self, result: Result[Any], seconds: float) -> None:
        super().__init__(f"The turn took more than {seconds:g} seconds, and was cancelled.")
        self.result = result
