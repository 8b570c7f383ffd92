"""One line of what `lessond doctor` finds."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Diagnosis:
    check: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    fix: str | None = None
    understood: dict[str, Any] | None = None
