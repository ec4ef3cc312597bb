"""The arguments of enable(), which describes them."""

import dataclasses

# In the order of kiln::Winograd.
WINOGRADS = ("none", "fp32", "rounded")


@dataclasses.dataclass(frozen=True)
class Options:
    winograd: str = "fp32"
    batch_invariant: bool = False
    target: str | None = None
    workspace_limit: int = 256 << 20
    prepare_weights: bool = False
    strict: bool = False
    rocm: bool = False

    def __post_init__(self) -> None:
        if self.winograd not in WINOGRADS:
            raise ValueError(f"winograd is {self.winograd!r}; it must be one of {WINOGRADS}")
        if not isinstance(self.workspace_limit, int) or not 0 <= self.workspace_limit < 2**64:
            raise ValueError(
                f"workspace_limit is {self.workspace_limit!r}; it must be an int in [0, 2**64)"
            )
        if not isinstance(self.target, str | None):
            raise ValueError(f"target is {self.target!r}; it must be a name such as 'avx2'")

    @property
    def target_bytes(self) -> bytes | None:
        return None if self.target is None else self.target.encode()
