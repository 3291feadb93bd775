"""Has LibreOffice convert files, to learn how it shows their cells and numbers their paragraphs."""

import shutil
import subprocess
from pathlib import Path

from .readers import digest

PLAIN_TEXT = "txt:Text (encoded):UTF8"
TARGETS = {".docx": PLAIN_TEXT, ".odt": PLAIN_TEXT, ".xlsx": "fods", ".xlsm": "fods"}
BATCH = 20
BATCH_SECONDS = 600


def convert(files: list[Path], folder: Path) -> dict[Path, Path]:
    """Where each file's conversion is, if LibreOffice could make it. `folder` keeps them for the next time."""
    folder.mkdir(exist_ok=True)
    conversions = {}
    for target in set(TARGETS.values()):
        copies = []
        for file in files:
            if TARGETS.get(file.suffix.lower()) == target:
                # Two files may have one name.
                copy = folder / (digest(file) + file.suffix)
                conversions[file] = copy.with_suffix("." + target.partition(":")[0])
                if not conversions[file].exists():
                    copies.append(shutil.copyfile(file, copy))
        for first in range(0, len(copies), BATCH):
            _run(target, copies[first : first + BATCH], folder)
    return conversions


def _run(target: str, files: list[Path], folder: Path) -> None:
    profile = f"-env:UserInstallation={(folder / 'profile').absolute().as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", target, "--outdir", str(folder), *map(str, files)]
    subprocess.run(command, capture_output=True, check=True, timeout=BATCH_SECONDS)
