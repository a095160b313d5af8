"""Posting JSON to an OpenAI-compatible API, with retries. Messages name its host, and never a key."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.proxies import REQUEST_ERRORS, proxy_for
from vaultmem.base.retries import Outage, TryAgain, requested_pause, with_retries

RETRYABLE_STATUSES = (408, 409, 429)  # And every 5xx.
REFUSING_STATUSES = (400, 413, 422, 500)
"""These may be about what was sent. llama.cpp and Ollama answer 500 to a text that they cannot embed."""
DOWN_STATUSES = (502, 503, 504)
CONNECT_SECONDS = 5.0


class RequestRefused(ModelUnavailable):
    """The server would not take this request, and may take another."""

    def __init__(self, message: str, status: int, answer: str) -> None:
        super().__init__(message)
        self.status = status
        self.answer = answer
        """Such as `the embedding endpoint at HOST answered 400 (too long)`."""


@dataclass(frozen=True)
class Retries:
    """When to give up: after so many attempts, or when the next one would start past `total_seconds`."""

    attempts: int
    answer_seconds: float
    total_seconds: float
    by_status: tuple[tuple[int, int], ...] = ()
    """Statuses that get another number of attempts."""

    @property
    def most_attempts(self) -> int:
        return max([self.attempts, *dict(self.by_status).values()])

    def attempts_for(self, status: int) -> int:
        return dict(self.by_status).get(status, self.attempts)


@dataclass
class _Failure(Exception):
    """One attempt that failed."""

    status: int
    """0 if there was no answer."""
    problem: str
    cure: str
    is_down: bool
    pause: float | None = None
    """The seconds that the server asks for."""


class JsonApi:
    """One route of one server. `section` names its machine settings, for advice. Safe across threads."""

    def __init__(self, url: str, route: str, key: str, section: str) -> None:
        self._key = key.strip()
        self._set_url = f"`vaultmem config set {section}.url URL`"
        self._set_key = f"`vaultmem config set {section}.key KEY`"
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelUnavailable(f"the {section} key holds characters that cannot be sent.", f"Run {self._set_key}.")
        try:
            base = httpx.URL(url.strip())
        except (httpx.InvalidURL, ValueError):
            base = httpx.URL()
        if base.scheme not in ("http", "https") or not base.host:
            raise ModelUnavailable(f"{section}.url is no http:// or https:// address.", f"Run {self._set_url}.")
        base_path = base.path.rstrip("/").removesuffix(f"/{route}")
        self._url = base.copy_with(path=f"{base_path}/{route}")
        self._secrets = [secret for secret in (self._key, base.password, *base.params.values()) if secret]
        self._name = f"the {section} endpoint at {base.netloc.decode()}"
        self._outage = Outage(str(self._url))
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        try:
            self._client = httpx.Client(headers=headers, transport=httpx.HTTPTransport(proxy=proxy_for(base)))
        except (OSError, ImportError, ValueError, httpx.InvalidURL) as error:
            cure = "Check this machine's proxy and certificate variables."
            raise self.failure(f"cannot be set up ({type(error).__name__})", cure) from None

    def post(self, body: dict[str, Any], retries: Retries) -> Any:
        """The decoded answer. Raises ModelUnavailable, at once if the server was down a moment ago."""
        self._outage.check()
        timeout = httpx.Timeout(retries.answer_seconds, connect=min(CONNECT_SECONDS, retries.answer_seconds))

        def attempt(number: int) -> Any:
            try:
                return self._send(body, timeout)
            except _Failure as failure:
                may_pass = failure.status in (0, *RETRYABLE_STATUSES) or failure.status >= 500
                if may_pass and number < retries.attempts_for(failure.status):
                    raise TryAgain(failure, failure.pause) from None
                raise

        try:
            return with_retries(attempt, retries.most_attempts, retries.total_seconds)
        except _Failure as failure:
            error = self.failure(failure.problem, failure.cure)
            if failure.is_down:
                self._outage.remember(str(error))
            if failure.status in REFUSING_STATUSES:
                raise RequestRefused(str(error), failure.status, f"{self._name} {failure.problem}") from None
            raise error from None

    def failure(self, problem: str, cure: str = "") -> ModelUnavailable:
        """An error that names this endpoint, for the caller to raise."""
        cure = cure or f"Check the model's name in vaultmem.toml, and the address ({self._set_url})."
        return ModelUnavailable(f"{self._name} {problem}.", cure)

    def close(self) -> None:
        self._client.close()

    def _send(self, body: dict[str, Any], timeout: httpx.Timeout) -> Any:
        """The decoded answer. Raises `_Failure`, or ModelUnavailable for what no other request would mend."""
        try:
            response = self._client.post(self._url, json=body, timeout=timeout)
        except REQUEST_ERRORS as error:
            problem = f"does not answer ({self._quote(str(error)) or type(error).__name__})"
            raise _Failure(0, problem, f"Start it, or run {self._set_url}.", is_down=True) from None
        except RuntimeError:
            raise self.failure("was closed during a call", "Try again.") from None
        try:
            answer = response.json()
        except (ValueError, RecursionError):
            if response.is_success:
                raise self.failure("did not answer with JSON") from None
            answer = None
        error_in_body = _error_in(answer)
        if response.is_success and error_in_body is None:
            return answer
        raise self._described(response, error_in_body or {})

    def _described(self, response: httpx.Response, error: dict[str, Any]) -> _Failure:
        status = _status_of(error) if response.is_success else response.status_code
        if status in (401, 403):  # Its words are left out: they tend to quote a part of the key.
            raise self.failure(f"refused the key ({status})", f"Run {self._set_key}.")
        if status == 402 or "insufficient_quota" in response.text:
            raise self.failure("says that the account's quota is used up", f"Add credit, or run {self._set_key}.")
        words = self._quote(str(error.get("message") or response.text)) or response.reason_phrase
        problem = f"answered {'with an error' if response.is_success else status} ({words})"
        cure = "Try again later." if status in RETRYABLE_STATUSES or status >= 500 else ""
        is_down = response.status_code in DOWN_STATUSES
        return _Failure(status, problem, cure, is_down, requested_pause(response.headers))

    def _quote(self, words: str) -> str:
        """A server's words, made fit for a message: short, on one line, and without our secrets."""
        for secret in self._secrets:
            words = words.replace(secret, "***")
        return "".join(filter(str.isprintable, " ".join(words.split())[:200]))


def _error_in(answer: Any) -> dict[str, Any] | None:
    """The error that an answer reports, at its top or in its first choice. OpenRouter does so under HTTP 200."""
    if not isinstance(answer, dict):
        return None
    choices = answer.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    if error := answer.get("error") or choice.get("error"):
        return error if isinstance(error, dict) else {"message": error}
    if str(choice.get("finish_reason")).lower() == "error":
        return {"message": "the reply broke off"}
    return answer if answer.get("object") == "error" else None


def _status_of(error: dict[str, Any]) -> int:
    """The HTTP status that an error under HTTP 200 stands for."""
    with suppress(ValueError):
        if 400 <= (status := int(str(error.get("code")))) < 600:
            return status
    return 500
