"""The `heddle` command, which is a native program inside the package."""

import os
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    program = str(Path(__file__).parent / "bin" / "heddle")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
