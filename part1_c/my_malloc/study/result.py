"""What one run of patterns.c reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    pattern: str
    allocator: str
    cpu: float  # seconds, of the whole process
    peak_mb: float
    seconds: float  # of the pattern alone
    allocations: int
    segment: int  # bytes
    free: int
    outside: int  # resident bytes in mappings of their own
    blocks: list[list[int]]  # the offset and size of each live block, in address order

    @property
    def nanoseconds(self) -> float:
        return self.seconds * 1e9 / self.allocations

    @property
    def fragmentation(self) -> float:
        return self.free / self.segment
