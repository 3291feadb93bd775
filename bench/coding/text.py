"""Text that looks like C, like a test's log, and like a model's remarks.

Every line of source, but for blank ones and braces, has a serial number, so that finding it in a prompt proves that it
is there. None has a character that JSON escapes, so it reads the same in a tool call's arguments.
"""

import itertools
import random
import re

NOUNS: list[str] = re.findall(
    r"\w+",
    """account address batch buffer cart channel column coupon cursor customer entry event field filter frame header
    index invoice item ledger limit message node offer order packet page parcel payment price queue range record refund
    report route row schedule stock total""",
)
VERBS: list[str] = re.findall(
    r"\w+",
    """add apply build check clear close copy count decode emit encode fetch find flush format load merge move open
    parse print read reset round save scan send sort split update""",
)
STATEMENTS = (
    "    int {name} = {call}({noun});",
    "    {noun}->{name} = {call}({other}, {number});",
    "    if (!{name}) return {call}({noun});",
    "    {call}({name}, &{other});",
    "    {name} += {number};",
    "    /* The {noun} of each {other} goes into {name}. */",
)
_CALL = re.compile(r"([a-z]+_[a-z]+)\(")


def is_distinct(line: str) -> bool:
    return line not in ("", "}")


def calls(line: str) -> list[str]:
    return _CALL.findall(line)


class Writer:
    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._serials = itertools.count()

    def source(self, length: int) -> list[str]:
        lines: list[str] = []
        while len(lines) < length:
            lines.append(f"static int {self._name()}(struct {self._noun()} *{self._noun()}) {{")
            lines += self.statements(self._chance.randint(3, 20))
            lines += ["}", ""]
        return lines[:-1]

    def statements(self, count: int) -> list[str]:
        return [self._statement() for _ in range(count)]

    def test_log(self, length: int, *, passes: bool) -> list[str]:
        lines = [f"test {self._call()}_{self._noun()} ... ok" for _ in range(length)]
        return [*lines, f"test {self._name()} ... {'ok' if passes else 'FAILED'}"]

    def remark(self, words: int) -> str:
        return " ".join(self._chance.choices(NOUNS + VERBS, k=words)).capitalize() + "."

    def _statement(self) -> str:
        pattern = self._chance.choice(STATEMENTS)
        number = self._chance.randrange(100)
        return pattern.format(
            name=self._name(), call=self._call(), noun=self._noun(), other=self._noun(), number=number
        )

    def _name(self) -> str:
        return f"{self._noun()}_{next(self._serials):05x}"

    def _call(self) -> str:
        return f"{self._chance.choice(VERBS)}_{self._noun()}"

    def _noun(self) -> str:
        return self._chance.choice(NOUNS)
