"""The `brokerage-gym` command."""

import importlib
import sys
from collections.abc import Sequence

from brokerage_gym.basics.checks import InputError, MissingExtraError
from brokerage_gym.cli.arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Exit codes: 0 done, 1 an agent crashed or a bound was broken, 2 bad input, 130 interrupted."""
    arguments = build_parser().parse_args(argv)
    try:
        # Imported only now, so that --help does not wait for Numba.
        return int(importlib.import_module(f"brokerage_gym.cli.{arguments.command}").run(arguments))
    except (InputError, MissingExtraError) as error:
        return _fail(str(error), 2)
    except OSError as error:
        return _fail(f"{error}. Mend this and run the command again: any finished cells are kept", 2)
    except MemoryError:
        return _fail("out of memory. Use fewer runs, a shorter horizon or fewer jobs", 2)
    except KeyboardInterrupt:
        return _fail("interrupted. With --out, the same command goes on from the finished cells", 130)


def _fail(message: str, code: int) -> int:
    print(f"brokerage-gym: error: {message}", file=sys.stderr)
    return code
