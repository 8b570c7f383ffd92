"""What a provider does not say plainly, found out by asking it again."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from lessond.llm.errors import BadReplyError, ModelUnavailableError
from lessond.llm.exchange import Completion, Request
from lessond.llm.settings import Role

Send = Callable[[Request], Awaitable[Completion]]

_WINDOW_STEP = 1024  # context windows are multiples of this
_PADDING = "\n" + ". " * 32


async def diagnosed(send: Send, role: Role, request: Request) -> Completion:
    """A reply to the whole prompt. `BadReplyError` means that a different prompt may get one."""
    first = await _blaming_the_text(send, role, request)
    if _fills_a_window(first.prompt_tokens, request):
        # Some servers cut a prompt to their window in silence, and then count what is left.
        # If the round count was chance, a longer prompt has a higher one.
        longer = replace(request, prompt=request.prompt + _PADDING)
        if (await _blaming_the_text(send, role, longer)).prompt_tokens <= first.prompt_tokens:
            raise BadReplyError(
                f"The server cut the prompt to {first.prompt_tokens:,} tokens, so its reply was "
                "discarded. Give the model a larger context window."
            )
    return first


async def _blaming_the_text(send: Send, role: Role, request: Request) -> Completion:
    """Providers fail in the same way for a bad setting as for a text that they will not take.

    Only the first is mended by waiting, and the second must not hold up the work behind it.
    The text is to blame if a harmless request works between two failures of this one.
    """
    try:
        return await send(request)
    except ModelUnavailableError as error:
        if not error.may_be_the_text:
            raise
    await send(_harmless(role, request))
    try:
        return await send(request)
    except ModelUnavailableError as error:
        if not error.may_be_the_text:
            raise
        raise BadReplyError(
            f"The model answers other requests, but not this text: {error.what} "
            "If this keeps happening, choose another model."
        ) from None


def _harmless(role: Role, request: Request) -> Request:
    """An actor's system prompt is a skill, which may be the flagged text. The others are ours.

    Ours stays, so that a model which refuses it is paused rather than every message passed over.
    """
    system = "Be brief." if role is Role.ACTOR and request.system else request.system
    return replace(request, system=system, prompt="Say OK.")


def _fills_a_window(counted: int, request: Request) -> bool:
    """Servers keep a few tokens more or fewer than the window, or than half of it."""
    is_round = counted >= _WINDOW_STEP - 4 and (counted + 4) % _WINDOW_STEP <= 8
    return is_round and counted < len((request.system + request.prompt).encode())
