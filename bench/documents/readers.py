"""Has each of the two programs read a file."""

import hashlib
import json
import re
import select
import subprocess
import time
from dataclasses import asdict, dataclass
from pathlib import Path

START_SECONDS = 120
ROW_NUMBER = re.compile(r"^\d+(?=( \([^)]*\))?: )", re.MULTILINE)
SLIDE_OR_COLUMN_NUMBER = re.compile(r"<!-- Slide number: \d+ -->|Unnamed: \d+")
"""The numbers that a reader adds are taken out, since they could stand in for ones that it lost."""


@dataclass(frozen=True)
class Reading:
    text: str | None
    """None if the file was refused."""
    notes: list[str]
    """What the reader said about the file."""
    seconds: float


def digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def read_with_longhaul(binary: Path, file: Path, parser: str, limit: float) -> Reading:
    """Starts the process that `read_document` starts for a file that is not in its cache."""
    request = json.dumps({"format": parser, "url": None, "is_second_try": False})
    started = time.perf_counter()
    given = request.encode() + b"\n" + file.read_bytes()
    try:
        ended = subprocess.run([binary, "__parse"], input=given, capture_output=True, timeout=limit, check=False)
    except subprocess.TimeoutExpired:
        return Reading(None, ["out of time"], limit)
    seconds = time.perf_counter() - started
    if ended.returncode != 0:
        return Reading(None, [f"exit code {ended.returncode}"], seconds)

    answer = json.loads(ended.stdout.rsplit(b"\n", 1)[-1])
    if "Err" in answer:
        return Reading(None, [answer["Err"]], seconds)
    parts = answer["Ok"]["parts"]
    notes = answer["Ok"]["remarks"]
    # A part's label has its number, and then the name of the sheet or attachment.
    lines = [line for part in parts for line in (part["label"].partition(": ")[2], part["text"])]
    text = "\n".join(lines + [_without_page_numbers(note) for note in notes])
    if parser in ("Sheets", "Table"):
        text = ROW_NUMBER.sub("", text)
    if parts[0]["is_scan"]:
        notes.append("The first page is a scan, and is not read without recognition.")
    return Reading(text, notes, seconds)


def _without_page_numbers(remark: str) -> str:
    return re.sub(r"^Page [^:]*:", "", remark)


class Markitdown:
    """One warm process, which is started when a file is not in the cache, and again after it hangs or dies."""

    def __init__(self, python: Path, cache: Path | None, limit: float) -> None:
        self._python = python
        self._cache = cache
        self._limit = limit
        self._process: subprocess.Popen[bytes] | None = None
        self._warm_suffixes: set[str] = set()
        self._readings: dict[str, Reading] = {}
        self.version = ""
        if cache and cache.exists():
            stored = json.loads(cache.read_text())
            self.version = stored["version"]
            self._readings = {key: Reading(**reading) for key, reading in stored["readings"].items()}

    def read(self, file: Path) -> Reading:
        key = digest(file)
        if key not in self._readings:
            # A format's first file pays for imports and tables, so it is read twice.
            if file.suffix not in self._warm_suffixes:
                self._warm_suffixes.add(file.suffix)
                self._convert(file)
            self._readings[key] = self._convert(file)
        return self._readings[key]

    def close(self) -> None:
        self._stop()
        if self._cache:
            readings = {key: asdict(reading) for key, reading in self._readings.items()}
            self._cache.write_text(json.dumps({"version": self.version, "readings": readings}))

    def _convert(self, file: Path) -> Reading:
        process = self._process or self._start()
        assert process.stdin
        process.stdin.write(json.dumps(str(file)).encode() + b"\n")
        process.stdin.flush()
        line = _next_line(process, self._limit)
        if not line:
            self._stop()
            return Reading(None, ["crashed, or out of time"], self._limit)
        answer = json.loads(line)
        if answer["text"] is not None:
            answer["text"] = SLIDE_OR_COLUMN_NUMBER.sub("", answer["text"])
        return Reading(**answer)

    def _start(self) -> subprocess.Popen[bytes]:
        command = [str(self._python), "-I", str(Path(__file__).with_name("worker.py"))]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._process = process
        line = _next_line(process, START_SECONDS)
        if not line:
            raise SystemExit(f"{self._python} cannot load markitdown. Install 'markitdown[all]' with its pip.")
        self.version = json.loads(line)
        return process

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
        self._process = None
        self._warm_suffixes.clear()


def _next_line(process: subprocess.Popen[bytes], seconds: float) -> bytes:
    assert process.stdout
    ready, _, _ = select.select([process.stdout], [], [], seconds)
    return process.stdout.readline() if ready else b""
