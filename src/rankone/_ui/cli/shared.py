"""Turn a function of flags into a command."""

import functools
import inspect
from collections.abc import Callable
from enum import Enum
from typing import Any


def command(*groups: Any) -> Callable[[Callable[..., Any]], Callable[..., None]]:
    """Turn a function into a command.

    Each field of the `groups` becomes a flag too, which the function takes as a keyword. Its result is shown.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., None]:
        declared = [
            given for given in inspect.signature(function).parameters.values() if given.kind != given.VAR_KEYWORD
        ]
        parameters = declared + [given for group in groups for given in inspect.signature(group).parameters.values()]

        @functools.wraps(function)
        def run(*, as_json: bool = False, **given: Any) -> None:
            from rankone._ui.cli import terminal

            with terminal.running():
                result = function(
                    **{name: value.value if isinstance(value, Enum) else value for name, value in given.items()}
                )
                if result is not None:
                    terminal.show(result, as_json=as_json)

        vars(run)["__signature__"] = inspect.Signature([given.replace(kind=given.KEYWORD_ONLY) for given in parameters])
        run.__annotations__ = {given.name: given.annotation for given in parameters}
        return run

    return decorate
