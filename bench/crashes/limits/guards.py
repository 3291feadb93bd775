"""How far the file tools' checks for keys and for outside changes reach."""

from pathlib import Path

from ..script import Step
from ..site import Site
from .edge import KB, Edge, names
from .tools import FILE, call, calls

PEM_LABEL = "\n-----BEGIN PRIVATE KEY"


def _known_key(site: Site, length: int) -> str:
    key = site.environment["MADE_UP_KEY"] = "k7" + "q" * (length - 2)
    said = call("read_file", lambda _: FILE, lambda folder, _: (folder / "file.txt").write_text(key))(site, length)
    return "masked" if "[secret]" in said and key not in said else said


def _buried_key(site: Site, end: int) -> str:
    def write(folder: Path, _: int) -> None:
        (folder / "file.txt").write_text(PEM_LABEL.rjust(end, "x") + "-----\nmade up\n")

    said = call("read_file", lambda _: FILE, write)(site, end)
    return "withheld" if "holds a key" in said and "made up" not in said else said


def _overwritten(site: Site, count: int) -> str:
    """Reads `count` files, has a command change the first, and writes to that."""
    files = names(count)
    step: Step = [("read_file", {"paths": files[start : start + 50]}) for start in range(0, count, 50)]
    step += [("shell", {"command": "echo changed > n0"}), ("write_file", {"path": "n0", "content": "a"})]
    said = calls(lambda _: step, lambda folder, _: [(folder / name).write_text("a") for name in files])(site, count)
    return "noticed" if "changed since you last read it" in said else said


EDGES = [
    Edge("fewest characters in a masked key", 12, "k7qqqqqqqqq", _known_key, step=-1),
    Edge("bytes searched for a private key", 4 * KB, "made up", _buried_key),
    # Files are forgotten 129 at a time.
    Edge("files watched for changes", 1024, "n0", _overwritten, step=129),
]
