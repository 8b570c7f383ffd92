"""The errors that say why a model gave no answer."""

from lessond.config.llm import Budget
from lessond.errors import LessondError
from lessond.text.redaction import redact


class ModelError(LessondError):
    pass


class ModelUnavailableError(ModelError):
    """The fault is not in the request, so the same request may work later.

    A provider cannot always tell. It then sets `may_be_the_text`, and its caller finds out.
    """

    def __init__(
        self,
        what: str,
        remedy: str = "",
        *,
        may_be_the_text: bool = False,
        tokens: int = 0,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(f"{what} {remedy}".rstrip())
        self.what = what
        self.may_be_the_text = may_be_the_text
        self.tokens = tokens  # billed despite the failure
        self.retry_after = retry_after


class ModelBusyError(ModelUnavailableError):
    """A failure that may pass within seconds."""


class ModelInterruptedError(ModelUnavailableError):
    """We stopped waiting, so what the call cost is unknown."""


class BudgetSpentError(ModelError):
    def __init__(self, budget: Budget, needed: int, left: int) -> None:
        key, renewal = {
            Budget.DAILY: ("daily_tokens", "midnight"),
            Budget.EVOLUTION: ("weekly_evolution_tokens", "Sunday"),
        }[budget]
        super().__init__(
            f"The {budget} token budget has {left:,} left, and the next call may need {needed:,}. "
            f"Nothing was sent. Wait until {renewal}, or raise llm.{key}."
        )


class BadReplyError(ModelError):
    """The model was reached, but this request got nothing usable."""


def quoted(message: str, key: str) -> str:
    """What a provider said, fit for an error message: providers echo the keys they refuse."""
    if key:
        message = message.replace(key, "[redacted api key]")
    printable = "".join(c if c.isprintable() else " " for c in redact(message)[:1000])
    return " ".join(printable.split())[:300].rstrip(".") or "no reason given"
