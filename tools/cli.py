"""What every Python command here does alike: paths, output files and error messages."""

import argparse
import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

_RUNFILES = Path(__file__).absolute().parent.parent


class UserError(Exception):
    """A failure that the user can mend; it is shown without a traceback."""


def runfile(path: str) -> Path:
    """A file from the target's `data`, by its path in the workspace."""
    return _RUNFILES / path


def require_program(name: str, package: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise UserError(f"{name} is missing. On Debian: sudo apt-get install {package}")
    return path


def positive_int(text: str) -> int:
    """An argparse type."""
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_output_option(parser: argparse.ArgumentParser, task: str) -> None:
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("heapkit-out", task),
        metavar="FOLDER",
        help="where to write files (default: %(default)s)",
    )


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Gives a path to write to. It becomes `path` only if the block ends well."""
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def run(main: Callable[[], int | None]) -> None:
    """Runs `main` in the folder where the user typed the command, and exits."""
    name = Path(sys.argv[0]).stem
    try:
        os.chdir(os.environ.pop("BUILD_WORKING_DIRECTORY", "."))
        sys.exit(main())
    except (UserError, OSError) as error:
        sys.exit(f"{name}: {error}")
    except KeyboardInterrupt:
        print(f"\n{name}: interrupted", file=sys.stderr)
        sys.exit(130)
