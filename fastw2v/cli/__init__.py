"""The `fastw2v` command: train, query, evaluate, convert and draw word vectors."""

import argparse
import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from fastw2v._advice import for_the_command
from fastw2v._vectors.spelling import printable
from fastw2v._version import __version__
from fastw2v.cli import _classic, _commands, _train

MISTAKES = (
    *(OSError, EOFError, ValueError, TypeError, LookupError, RuntimeError),
    *(ImportError, MemoryError, ArithmeticError),
)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see {self.prog} --help)\n")


def _parse(arguments: list[str]) -> argparse.Namespace:
    if "-train" in arguments:
        parser = _Parser(prog="fastw2v train", description=_classic.__doc__)
        _classic.add_arguments(parser)
        return parser.parse_args(arguments[arguments[0] == "train" :])
    parser = _Parser(prog="fastw2v", description=__doc__)
    parser.add_argument("--version", action="version", version=f"fastw2v {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (run, add_arguments) in {"train": _train.COMMAND, **_commands.COMMANDS}.items():
        command = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        add_arguments(command)
    # A command's own parser can take options between its words, and the main one cannot.
    if arguments and arguments[0] in commands.choices:
        return commands.choices[arguments[0]].parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)


def _say(message: object) -> None:
    print(f"fastw2v: {printable(message)}", file=sys.stderr)


def _report(kind: type[BaseException], error: BaseException, traceback: Any) -> None:
    if isinstance(error, OSError) and error.filename is not None:
        _say(f"{error.filename}: {error.strerror}")
    elif isinstance(error, MISTAKES):
        _say(for_the_command(error) or kind.__name__)
    elif isinstance(error, KeyboardInterrupt):
        _say("interrupted")
    else:
        sys.__excepthook__(kind, error, traceback)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal's encoding is not ours to choose
        sys.stdout.reconfigure(
            encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace"
        )
    options = _parse(list(sys.argv[1:] if arguments is None else arguments))
    level = logging.INFO if getattr(options, "verbose", False) else logging.WARNING
    logging.basicConfig(format="fastw2v: %(message)s", level=level)
    # A rank that fails reports through this hook, since it ends the job from where it stands.
    usual, sys.excepthook = sys.excepthook, _report
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(message)
            options.run(options)
            sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (*MISTAKES, KeyboardInterrupt) as error:
        _report(type(error), error, None)
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    finally:
        sys.excepthook = usual
    return 0
