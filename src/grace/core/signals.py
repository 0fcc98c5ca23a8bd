"""SIGTERM and SIGHUP, which end a run as Ctrl-C does, so that the same clean-up follows."""

import signal

_ENDINGS = (signal.SIGTERM, signal.SIGHUP)


class Terminated(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.number = number


def signal_behind(error: BaseException) -> int:
    """The one to pass on to a child."""
    if isinstance(error, Terminated):
        return error.number
    return signal.SIGINT if isinstance(error, KeyboardInterrupt) else signal.SIGTERM


def raise_on_termination() -> None:
    """One that is ignored, as under nohup, stays so."""

    def terminate(number: int, frame: object) -> None:
        for ending in _ENDINGS:  # a shell may send both, and the second would spoil the clean-up
            signal.signal(ending, lambda *_: None)
        raise Terminated(number)

    for ending in _ENDINGS:
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, terminate)
