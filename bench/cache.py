"""A simulation of a provider's prefix cache, and of its bill."""

TOKEN_BYTES = 4
BLOCK_BYTES = 128 * TOKEN_BYTES
SHORTEST_HIT_BYTES = 1024 * TOKEN_BYTES
CACHED_PRICE = 0.1
INPUT_DOLLARS, OUTPUT_DOLLARS = 5, 25
"""For a million tokens."""


def billed(tokens: int, cached: int) -> float:
    """What `tokens` of input cost, in uncached tokens, when `cached` of them came from the cache."""
    return tokens - cached + cached * CACHED_PRICE


def dollars(tokens: int, cached: int, output: int) -> float:
    return (billed(tokens, cached) * INPUT_DOLLARS + output * OUTPUT_DOLLARS) / 1e6


class PrefixCache:
    """Remembers prompts by whole blocks, and forgets a block once `capacity` or more others were used after it."""

    def __init__(self, capacity: int = 200_000) -> None:
        self._capacity = capacity
        self._young: set[int] = set()
        self._old: set[int] = set()

    def admit(self, prompt: bytes) -> int:
        """Stores the prompt, and returns how many of its leading tokens were there already."""
        keys: list[int] = []
        key = 0
        for start in range(0, len(prompt) - BLOCK_BYTES + 1, BLOCK_BYTES):
            key = hash((key, prompt[start : start + BLOCK_BYTES]))
            keys.append(key)
        # A key covers all the blocks before it, so the last known key ends the longest known prefix.
        blocks = len(keys)
        while blocks and keys[blocks - 1] not in self._young and keys[blocks - 1] not in self._old:
            blocks -= 1
        if len(self._young) >= self._capacity:
            self._old, self._young = self._young, set()
        self._young.update(keys)
        hit = blocks * BLOCK_BYTES
        return hit // TOKEN_BYTES if hit >= SHORTEST_HIT_BYTES else 0
