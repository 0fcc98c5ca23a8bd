"""The `grace` command."""

import sys


def cc() -> None:
    """The `grace-cc` command."""
    _launch(sys.argv[1:])


def _launch(words: list[str]) -> None:
    # A build calls this for every file, so nothing heavy may be imported before it.
    from grace.cc.launcher import launch

    try:
        sys.exit(launch(words))
    except KeyboardInterrupt as interruption:
        _leave(interruption)


def _leave(interruption: KeyboardInterrupt) -> None:
    from grace.core.signals import signal_behind

    sys.exit(128 + signal_behind(interruption))


def main() -> None:
    if sys.argv[1:2] == ["cc"]:
        _launch(sys.argv[2:])
    if sys.argv[1:3] == ["--verbose", "cc"]:
        _launch(["--verbose", *sys.argv[3:]])
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        from grace.cli.overview import TEXT

        print(TEXT)
        return
    try:
        from grace.cli.app import run

        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt as interruption:
        _leave(interruption)


if __name__ == "__main__":
    main()
