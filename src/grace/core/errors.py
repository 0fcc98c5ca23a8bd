"""Faults that carry one finished message, and need no traceback."""

from collections.abc import Iterable


class GraceError(Exception):
    """Base of every error that GRACE raises on purpose."""


class UsageError(GraceError):
    """A wrong option, setting or coreset: the run cannot start."""


class ToolchainError(UsageError):
    """No usable LLVM, or one that lacks a needed tool."""


class InputError(GraceError):
    """One input cannot be processed; the others can."""

    @classmethod
    def about(cls, name: str, cause: object) -> "InputError":
        """A compiler's own message starts with the name already."""
        return cls(str(cause) if str(cause).startswith(f"{name}:") else f"{name}: {cause}")


class CommandFailed(Exception):
    """A stock tool failed. The message is its own first error, and `errors` all that it printed."""

    def __init__(self, message: str, errors: str = "") -> None:
        super().__init__(message)
        self.errors = errors


class ToolCrashed(CommandFailed):
    """A signal ended the tool, which may be the machine's doing."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message on a misspelt word, or nothing if no choice is close."""
    import difflib

    close = difflib.get_close_matches(word.lower(), list(choices), n=1)
    return f"; did you mean {close[0]}?" if close else ""


def missing_extra(extra: str, error: ImportError) -> UsageError:
    return UsageError(
        f"this needs {error.name}; in GRACE's checkout, run: pip install '.[{extra}]'"
    )
