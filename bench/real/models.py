"""Makes a model's GGUF file on first use."""

import hashlib
import subprocess
import sys
from pathlib import Path

from ..peers import packages
from ..results import Broken

NAMES = ["smollm3", "smollm2"]
SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"
CONVERTER = SCRIPTS / "small_model.py"


def prepare(choice: str, cache: Path) -> Path:
    """`choice` is one of `NAMES`, or the path of a file that is used as it is."""
    if choice not in NAMES:
        return Path(choice).resolve()
    # A changed converter may write a different file.
    file = cache / f"{choice}-{hashlib.sha256(CONVERTER.read_bytes()).hexdigest()[:8]}.gguf"
    if not file.exists():
        python = packages.pip(cache, "converter", _requirements())
        print(f"Downloading {choice}, and converting it to {file}", file=sys.stderr)
        if subprocess.run([python, CONVERTER, "--model", choice, file], stdout=sys.stderr, check=False).returncode:
            raise Broken(f"{choice} could not be converted.")
    return file


def _requirements() -> list[str]:
    paragraphs = (SCRIPTS / "requirements.txt").read_text().split("\n\n")
    paragraph = next(text for text in paragraphs if text.startswith(f"# {CONVERTER.name}"))
    return [line for line in paragraph.splitlines() if not line.startswith("#")]
