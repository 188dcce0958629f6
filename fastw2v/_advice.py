"""Errors that say what to do next, in the library's terms and in the command's."""

from typing import NamedTuple, TypeVar

E = TypeVar("E", bound=BaseException)


class Advice(NamedTuple):
    library: str
    command: str


def advised(error: E, advice: Advice) -> E:
    """`error`, whose message now ends in the advice. It keeps both parts, for the command."""
    vars(error).update(problem=str(error), advice=advice)
    if isinstance(error, UnicodeDecodeError):
        error.reason += f" {advice.library}"
    else:
        error.args = (f"{error} {advice.library}",)
    return error


def for_the_command(error: BaseException) -> str:
    parts = vars(error)
    return f"{parts['problem']} {parts['advice'].command}" if "advice" in parts else str(error)
