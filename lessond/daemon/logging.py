"""Log lines: readable on a terminal, JSON under systemd, and never with a secret in them."""

import logging
import sys
from collections.abc import Mapping

import structlog
from structlog.typing import EventDict, Processor

from lessond.text.display import visible
from lessond.text.redaction import redact


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress bar stands in for stderr while it is drawn.
        try:
            print(self.format(record), file=sys.stderr, flush=True)
        except (OSError, ValueError):
            return  # nobody is listening, which is no reason to stop working


def configure_logging(env: Mapping[str, str], level: int = logging.INFO) -> None:
    terminal = sys.stderr.isatty()
    rendering: list[Processor]
    if not terminal and any(map(env.get, ("JOURNAL_STREAM", "INVOCATION_ID", "NOTIFY_SOCKET"))):
        rendering = [
            structlog.processors.TimeStamper("iso"),
            structlog.processors.JSONRenderer(ensure_ascii=False),
        ]
    else:
        rendering = [
            structlog.processors.TimeStamper("%H:%M:%S" if terminal else "%F %T", utc=False),
            structlog.dev.ConsoleRenderer(
                colors=terminal and "NO_COLOR" not in env,
                exception_formatter=structlog.dev.plain_traceback,
                sort_keys=False,
                pad_event_to=0,
                repr_native_str=False,
            ),
        ]
    handler = _Stderr()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.stdlib.add_log_level,
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.format_exc_info if "LESSOND_DEBUG" in env else _name_error,
                _scrub,
                *rendering,
            ]
        )
    )
    # The libraries stay at warnings: below that, httpx and telegram log the bot's token.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("lessond").setLevel(level)
    # stamina logs through structlog's default, which is stdout.
    structlog.configure(logger_factory=structlog.stdlib.LoggerFactory())
    for repeats_our_own in ("stamina", "telegram", "apscheduler"):
        logging.getLogger(repeats_our_own).setLevel(logging.CRITICAL)


def _name_error(logger: object, method: str, event: EventDict) -> EventDict:
    if failure := event.pop("exc_info", None):
        error = failure[1] if isinstance(failure, tuple) else sys.exception()
        event["error"] = f"{type(error).__name__}: {error}"
    return event


def _scrub(logger: object, method: str, event: EventDict) -> EventDict:
    return {
        key: value if isinstance(value, int | float | None) else visible(redact(str(value)))
        for key, value in event.items()
    }
