"""Faults that users can mend. Each carries one finished message and needs no traceback."""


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
