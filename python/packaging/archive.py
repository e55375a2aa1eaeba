"""Writes the `heddle` command, with its libraries, as an archive that runs wherever it is put."""

import argparse
import tarfile
import tempfile
from pathlib import Path

from bundle import COMMAND, build
from heddle_backend import STEM


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/archive.sh", description=__doc__)
    parser.add_argument("folder", type=Path, help="where the archive goes")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{STEM}-linux-x86_64.tar.gz"
    with tempfile.TemporaryDirectory() as scratch:
        build(COMMAND, Path(scratch, STEM))
        with tarfile.open(path, "w:gz", compresslevel=6) as archive:
            archive.add(Path(scratch, STEM), STEM)
    print(path)


if __name__ == "__main__":
    main()
