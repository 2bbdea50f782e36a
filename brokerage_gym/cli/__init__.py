"""The `brokerage-gym` command."""

import importlib
import sys
from collections.abc import Callable, Sequence

from brokerage_gym.basics.checks import InputError, MissingExtraError
from brokerage_gym.cli.arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Exit codes: 0 done, 1 an agent crashed or a bound was broken, 2 bad input, 130 interrupted."""
    arguments = build_parser().parse_args(argv)
    # Imported only now, so that --help does not wait for Numba.
    return exit_code(
        lambda: importlib.import_module(f"brokerage_gym.cli.{arguments.command}").run(arguments),
        "With --out, the same command goes on from the finished cells",
    )


def exit_code(work: Callable[[], int | None], how_to_resume: str) -> int:
    """Do `work`, and turn what a user can mend into one line."""
    try:
        return work() or 0
    except (InputError, MissingExtraError) as error:
        message, code = str(error), 2
    except OSError as error:
        message, code = f"{error}. Mend this first. {how_to_resume}", 2
    except MemoryError:
        message, code = "out of memory. Use fewer runs, envs or jobs, or a shorter horizon", 2
    except KeyboardInterrupt:
        message, code = f"interrupted. {how_to_resume}", 130
    print(f"brokerage-gym: error: {message}", file=sys.stderr)
    return code
