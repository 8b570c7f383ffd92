"""Our logger. It writes through `logging`, so it is silent until a program configures that."""

from functools import cache
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from structlog.stdlib import BoundLogger


class _LazyLogger:
    """Loads structlog at the first log line, since it is slow and most commands log nothing."""

    def __getattr__(self, name: str) -> Any:
        return getattr(_logger(), name)


@cache
def _logger() -> Any:
    import logging

    import structlog

    logging.getLogger("lessond").addHandler(logging.NullHandler())
    return structlog.wrap_logger(
        logging.getLogger("lessond"),
        processors=[
            structlog.stdlib.filter_by_level,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        wrapper_class=structlog.stdlib.BoundLogger,
    )


log = cast("BoundLogger", _LazyLogger())
