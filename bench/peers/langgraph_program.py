"""Adds its argument to the one conversation in the home, and runs the turn. Only the peer's own Python can run it."""

# mypy: disable-error-code="import-not-found"

import os
import sys
from pathlib import Path

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver


def read_file(path: str) -> str:
    """Returns the text of a file."""
    return Path(path).read_text()


def main() -> None:
    model = ChatOpenAI(model=os.environ["OPENAI_MODEL"], use_responses_api=False)
    # By default the history is trimmed before it is summarised, which here would leave nothing of it.
    summaries = SummarizationMiddleware(model, trigger=("tokens", 100_000), trim_tokens_to_summarize=None)
    with SqliteSaver.from_conn_string(str(Path.home() / "checkpoints.db")) as saver:
        agent = create_agent(model, tools=[read_file], middleware=[summaries], checkpointer=saver)
        config = {"configurable": {"thread_id": "bench"}, "recursion_limit": 10**7}
        agent.invoke({"messages": [{"role": "user", "content": sys.argv[1]}]}, config, durability="sync")


if __name__ == "__main__":
    main()
