"""The build backend that pip calls: see PEP 517. Bazel does the building."""

import base64
import hashlib
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

from bundle import COMMAND, ROOT, build

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
STEM = f"{PROJECT['name']}-{PROJECT['version']}"
PYTHON = f"cp{sys.version_info.major}{sys.version_info.minor}"
# environment.yml's sysroot sets the oldest C library.
TAG = f"{PYTHON}-{PYTHON}{sys.abiflags}-manylinux_2_28_x86_64"


def metadata() -> str:
    lines = [
        "Metadata-Version: 2.2",
        f"Name: {PROJECT['name']}",
        f"Version: {PROJECT['version']}",
        f"Summary: {PROJECT['description']}",
        f"Requires-Python: {PROJECT['requires-python']}",
        *(f"Requires-Dist: {needed}" for needed in PROJECT["dependencies"]),
    ]
    for extra, packages in PROJECT["optional-dependencies"].items():
        lines.append(f"Provides-Extra: {extra}")
        lines += [f'Requires-Dist: {needed}; extra == "{extra}"' for needed in packages]
    return "\n".join(lines) + "\n"


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    folder = Path(metadata_directory, f"{STEM}.dist-info")
    folder.mkdir()
    scripts = "".join(f"{name} = {entry}\n" for name, entry in PROJECT["scripts"].items())
    for name, text in {
        "METADATA": metadata(),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: heddle\nRoot-Is-Purelib: false\nTag: {TAG}\n",
        "entry_points.txt": f"[console_scripts]\n{scripts}",
    }.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    name = f"{STEM}-{TAG}.whl"
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(scratch, "heddle")
        shutil.copytree(
            ROOT / "python/heddle", package, ignore=shutil.ignore_patterns("__pycache__")
        )
        build({"//python:_core.so": "_core.so", **COMMAND}, package)
        record = f"{prepare_metadata_for_build_wheel(scratch)}/RECORD"
        with zipfile.ZipFile(Path(wheel_directory, name), "w", zipfile.ZIP_DEFLATED) as wheel:
            lines = [f"{record},,\n"]
            for path in sorted(p for p in Path(scratch).rglob("*") if p.is_file()):
                digest = base64.urlsafe_b64encode(hashlib.sha256(path.read_bytes()).digest())
                inside = path.relative_to(scratch)
                lines.append(
                    f"{inside},sha256={digest.decode().rstrip('=')},{path.stat().st_size}\n"
                )
                wheel.write(path, inside)
            wheel.writestr(record, "".join(lines))
    return name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"{STEM}.tar.gz"
    listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    with (
        tarfile.open(Path(sdist_directory, name), "w:gz") as archive,
        tempfile.NamedTemporaryFile("w", encoding="utf-8") as info,
    ):
        for path in filter(None, listing.split("\0")):
            archive.add(ROOT / path, f"{STEM}/{path}")
        info.write(metadata())
        info.flush()
        archive.add(info.name, f"{STEM}/PKG-INFO")
    return name
