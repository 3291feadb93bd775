"""LangGraph, which is a library: `langgraph_program.py` makes an agent of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..agent import API_KEY, Step
from ..scratch import Command, Scratch
from ..wire import MODEL, Request
from . import packages

VERSION = "1.3.6"
PACKAGES = (
    f"langgraph=={VERSION}",
    "langgraph-checkpoint-sqlite==3.2.0",
    "langchain==1.7.1",
    "langchain-openai==1.8.11",
)


@dataclass(frozen=True)
class LangGraph:
    python: Path
    name: str = f"LangGraph {VERSION}"

    @classmethod
    def install(cls, cache: Path) -> Self:
        return cls(packages.pip(cache, "langgraph", PACKAGES))

    def run(self, scratch: Scratch, url: str, task: str) -> Command:
        model = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": API_KEY, "OPENAI_MODEL": MODEL}
        env = packages.offline(url) | model | {"LANGSMITH_TRACING": "false"}
        # Without -I, this file would stand in for the library of the same name.
        return Command([self.python, "-I", Path(__file__).resolve().with_name("langgraph_program.py"), task], env)

    def send(self, scratch: Scratch, url: str, text: str) -> Command:
        return self.run(scratch, url, text)

    def wants_summary(self, request: Request) -> bool:
        return not request.json.get("tools")

    def read(self, path: str, proof: bytes) -> Step:
        return Step("read_file", {"path": path}, proof)
