"""An agent with one Python tool. It needs no key: a script plays the model, and the tool runs for real.

To use a real model, set one up as docs/models.md describes, and remove `model=` and `data_root=`.
"""

import tempfile
from pathlib import Path
from typing import Literal

from longhaul import Longhaul, events, tool

SCRIPT = Path(__file__).with_name("quickstart.yaml").resolve()
PRICES = {"tea": 4.5, "coffee": 7.25}


@tool(only_reads=True)
def price_of(item: Literal["tea", "coffee"], quantity: int = 1) -> float:
    """The price of some packs of an item, in dollars."""
    return PRICES[item] * quantity


def main() -> None:
    print("Scripted model: its replies were written beforehand.")
    with (
        tempfile.TemporaryDirectory() as folder,
        Longhaul(
            model=f"script:{SCRIPT}", data_root=Path(folder, "data"), workspace=Path(folder, "work"), tools=[price_of]
        ) as longhaul,
    ):
        turn = longhaul.stream("What do three packs of tea cost?")
        for event in turn:
            match event:
                case events.ToolStarted(tool=name, arguments=arguments):
                    print(f"-> {name} {arguments}")
                case events.ToolFinished(output=output):
                    print(f"<- {output}")
        print(turn.result().output)


if __name__ == "__main__":
    main()
