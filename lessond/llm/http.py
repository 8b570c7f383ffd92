"""Posting JSON requests to a model server, and explaining what goes wrong."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TypeVar

import httpx
from pydantic import BaseModel, ValidationError
from socksio import SOCKSError

from lessond.errors import LessondError
from lessond.llm.errors import ModelBusyError, ModelUnavailableError, quoted
from lessond.llm.exchange import is_on_this_machine
from lessond.proxies import certificates, proxy_for

Envelope = TypeVar("Envelope", bound=BaseModel)

_CONNECT_SECONDS = 10
_REMEDIES = {
    401: "Check the key in the variable that llm.api_key_env names.",
    402: "Check the account's billing.",
    403: "Check that the key in the variable that llm.api_key_env names may use this model.",
    404: "Check llm.base_url and llm.model.",
}
# Moderation and an overlong prompt come as almost any other 4xx, or as 500.
_SELDOM_THE_TEXT = (401, 402, 404, 405, 407, 408, 409, 429)


class Client:
    """The connections to one server, which all calls share."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._httpx: httpx.AsyncClient | None = None

    async def post(
        self,
        url: str,
        body: dict[str, object],
        headers: dict[str, str],
        envelope: type[Envelope],
        key: str,
    ) -> Envelope:
        response = await self.send(url, body, headers, key)
        if not response.is_success:
            raise _failure(url, response, key)
        try:
            return envelope.model_validate_json(response.content)
        except ValidationError:
            # Some gateways report a flagged text under 200.
            raise ModelUnavailableError(
                f"{url} did not answer as a model does: {quoted(response.text, key)}.",
                "Check llm.provider and llm.base_url.",
                may_be_the_text=True,
            ) from None

    async def send(
        self, url: str, body: dict[str, object] | None, headers: dict[str, str], key: str
    ) -> httpx.Response:
        """A POST, or a GET if there is no body."""
        self._httpx = self._httpx or self._open(url)
        try:
            method = "GET" if body is None else "POST"
            return await self._httpx.request(method, url, json=body, headers=headers)
        # httpx lets the last through when a proxy does not speak SOCKS.
        except (httpx.HTTPError, httpx.InvalidURL, SOCKSError) as error:
            raise ModelBusyError(
                f"Cannot reach {url}: {quoted(str(error) or type(error).__name__, key)}.",
                "Check that the server is running, llm.base_url, and any proxy.",
            ) from None

    async def close(self) -> None:
        if self._httpx:
            await self._httpx.aclose()

    def _open(self, url: str) -> httpx.AsyncClient:
        try:
            proxy = None if is_on_this_machine(url) else proxy_for(url, self._env)
            trusted = certificates(self._env)
        except LessondError as error:
            raise ModelUnavailableError(str(error)) from None
        return httpx.AsyncClient(
            verify=trusted,
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),  # the caller has a deadline
            proxy=proxy.address if proxy else None,
            trust_env=False,
        )


def _failure(url: str, response: httpx.Response, key: str) -> ModelUnavailableError:
    status, reason = response.status_code, quoted(_reason(response), key)
    what = f"{url} answered {status}: {reason}."
    # OpenAI says this, under 429, of a request that is larger than a whole minute's allowance.
    is_too_large = reason.startswith("Request too large")
    may_be_the_text = is_too_large or (400 <= status <= 500 and status not in _SELDOM_THE_TEXT)
    if status in (408, 409, 429) or status >= 500:
        return ModelBusyError(
            what,
            "Try again later.",
            may_be_the_text=may_be_the_text,
            retry_after=_retry_after(response),
        )
    remedy = _REMEDIES.get(status, "Check the [llm] settings and the account's limits.")
    return ModelUnavailableError(what, remedy, may_be_the_text=may_be_the_text)


def _reason(response: httpx.Response) -> str:
    try:
        error = response.json()["error"]
        return error if isinstance(error, str) else str(error["message"])
    except (ValueError, LookupError, TypeError):
        return response.text


def _retry_after(response: httpx.Response) -> float | None:
    header = response.headers.get("retry-after", "")
    if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", header):
        return float(header)
    try:
        return max(0.0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return None
