"""The `grace` command."""

import sys


def main() -> None:
    try:
        from grace.cli.app import run

        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
