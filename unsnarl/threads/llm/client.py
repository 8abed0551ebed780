"""One OpenAI-compatible endpoint. This is the only place where chat is sent to an LLM."""

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec

from unsnarl.errors import InputError, LlmError
from unsnarl.terminal import printable

if TYPE_CHECKING:
    import httpx2
    import openai

MAX_OUTPUT_TOKENS = 16_000
"""For one answer. A reasoning model's thinking counts towards it."""

_MAX_RESPONSE_BYTES = 4 * 1024 * 1024
_MAX_RETRIES = 3
_MAX_EXPLANATION_CHARS = 300
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SENT_HEADERS = {"accept", "accept-encoding", "content-length", "content-type", "host", "user-agent"}
_RAW_RESPONSE_HEADER = "x-stainless-raw-response"
"""The client reads this one back from its own request."""
# Some chat templates open the tag in the prompt, so that the answer has only the closing one.
_THINKING = re.compile(r"(?s)^.*</think(?:ing)?>|<think(?:ing)?>.*")

Ask = Callable[[str, str], Future[str]]
"""Starts a request with instructions and a text. The future gives the answer, or raises an `LlmError`."""


class UnusableAnswerError(LlmError):
    """The endpoint works, but refused this request or gave no usable answer. A shorter one may succeed."""


class _Part(msgspec.Struct):
    type: str = ""
    text: str = ""


class _AssistantMessage(msgspec.Struct):
    content: str | list[_Part] | None = None


class _Choice(msgspec.Struct):
    message: _AssistantMessage
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


@dataclass(kw_only=True)
class Llm:
    """One model at one endpoint, and how much it may be asked."""

    url: str
    """The base address, such as http://127.0.0.1:8080/v1."""
    model: str
    key: str | None = field(default=None, repr=False)
    timeout: float = 120.0
    """Seconds for one request, with its retries."""
    max_messages: int = 1000
    """The most messages of a group that are labelled for one command: the latest."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """More fields for each request, such as `reasoning_effort`."""
    closed: Future[Any] = field(default_factory=Future, init=False, repr=False, compare=False)
    """Done once `close` is called, so that it can be waited for beside the answers."""
    _takes_token_limit: bool = field(default=True, init=False, repr=False)

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_address = False
        if not is_address or not self.url.isprintable():
            raise InputError("UNSNARL_LLM_URL must be an address that begins with http:// or https://")
        if self.key and not (self.key.isascii() and self.key.isprintable()):
            raise InputError("UNSNARL_LLM_KEY holds a character that no key has; copy it again")

    @classmethod
    def from_environment(cls) -> "Llm | None":
        """The endpoint that the `UNSNARL_LLM_*` variables name; None unless `UNSNARL_LLM_URL` is set."""
        if not (url := _variable("URL")):
            return None
        if not (model := _variable("MODEL")):
            raise InputError("UNSNARL_LLM_URL is set, so UNSNARL_LLM_MODEL must name the model to use")
        try:
            options = msgspec.json.decode(_variable("OPTIONS") or "{}", type=dict[str, Any])
        except msgspec.DecodeError:
            raise InputError('UNSNARL_LLM_OPTIONS must be a JSON object, like {"temperature": 0}') from None
        return cls(
            url=url,
            model=model,
            key=_variable("KEY") or None,
            timeout=_positive("TIMEOUT", cls.timeout, "seconds"),
            max_messages=math.ceil(_positive("MAX_MESSAGES", cls.max_messages, "messages")),
            options=options,
        )

    @property
    def host(self) -> str:
        """Who receives the chat: the URL's host and port, without any password."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def close(self) -> None:
        """From any thread: make whoever is waiting for labels give up at once, as when a bot stops."""
        if not self.closed.done():
            self.closed.set_result(None)

    @contextmanager
    def connect(self) -> Iterator[Ask]:
        """Requests run side by side in a background thread. An error or Ctrl-C in the block cancels them."""
        import openai
        from anyio.from_thread import start_blocking_portal

        transport = openai.DefaultAsyncHttpx2Client(
            # Neither a redirect nor a proxy may take a chat that was meant for this machine elsewhere.
            follow_redirects=False,
            trust_env=urlsplit(self.url).hostname not in _LOOPBACK,
            event_hooks={"request": [self._set_headers]},
        )
        parts = urlsplit(self.url)
        client = openai.AsyncOpenAI(
            base_url=parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions")).geturl(),
            api_key="replaced in _set_headers",
            timeout=None,
            max_retries=_MAX_RETRIES,
            http_client=transport,
        )
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
            yield partial(portal.start_task_soon, self._ask, client)

    async def _set_headers(self, request: "httpx2.Request") -> None:
        """The client adds headers from `OPENAI_*` variables, which are meant for another service."""
        for name in set(request.headers) - _SENT_HEADERS - {_RAW_RESPONSE_HEADER}:
            del request.headers[name]
        if self.key:
            request.headers["Authorization"] = f"Bearer {self.key}"

    async def _ask(self, client: "openai.AsyncOpenAI", instructions: str, text: str) -> str:
        import anyio
        import httpx2
        import openai

        try:
            # One deadline for it all: a socket's time-out starts anew with each byte that a gateway trickles.
            with anyio.fail_after(self.timeout):
                return _answer_in(await self._post(client, instructions, text))
        except TimeoutError:
            raise LlmError(f"timed out after {self.timeout:g} s; UNSNARL_LLM_TIMEOUT allows more") from None
        except openai.APIStatusError as error:
            kind = UnusableAnswerError if error.status_code in (400, 413, 422) else LlmError
            raise kind(f"HTTP {error.status_code}: {self._explanation(error)}") from None
        except (openai.APIError, httpx2.HTTPError) as error:
            raise LlmError(
                f"no answer from {self.host} ({type(error.__cause__ or error).__name__})"
            ) from None

    async def _post(self, client: "openai.AsyncOpenAI", instructions: str, text: str) -> bytes:
        """No `temperature` and no `max_tokens` are sent, since reasoning models reject them."""
        import openai

        limited = self._takes_token_limit and "max_tokens" not in self.options
        try:
            async with client.chat.completions.with_streaming_response.create(
                model=self.model,
                messages=[{"role": "system", "content": instructions}, {"role": "user", "content": text}],
                max_completion_tokens=MAX_OUTPUT_TOKENS if limited else openai.omit,
                extra_body=self.options,
            ) as response:
                body = bytearray()
                async for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > _MAX_RESPONSE_BYTES:
                        raise LlmError(f"the answer is over {_MAX_RESPONSE_BYTES:,} bytes")
                return bytes(body)
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            # Some servers do not know the field, and others allow fewer tokens.
            if not limited or not re.search(rf"max_\w*tokens|{MAX_OUTPUT_TOKENS}", error.message):
                raise
        self._takes_token_limit = False
        return await self._post(client, instructions, text)

    def _explanation(self, error: "openai.APIStatusError") -> str:
        """The server's own message. The rest of an error's body is left out, as it may repeat the request."""
        body = error.body[0] if isinstance(error.body, list) and error.body else error.body
        if isinstance(body, dict) and isinstance(body.get("error"), dict):
            body = body["error"]
        found = (
            (body.get(name) for name in ("message", "detail", "error")) if isinstance(body, dict) else [body]
        )
        message = next(
            (text for text in found if isinstance(text, str) and text), error.response.reason_phrase
        )
        message = message.replace(self.key, "***") if self.key else message
        return printable(" ".join(message.split()))[:_MAX_EXPLANATION_CHARS]


def _answer_in(body: bytes) -> str:
    """The text of a completion, without its thinking or a last line that the token limit broke off."""
    try:
        choice = msgspec.json.decode(body, type=_Completion).choices[0]
    except (msgspec.DecodeError, IndexError, RecursionError, UnicodeError):
        raise LlmError("the answer is no chat completion; check UNSNARL_LLM_URL") from None
    content = choice.message.content or ""
    if isinstance(content, list):
        content = "".join(part.text for part in content if part.type == "text")
    answer = _THINKING.sub("", content)
    if choice.finish_reason == "length":
        answer = answer.rpartition("\n")[0]
        if not answer.strip():
            raise UnusableAnswerError("it ran out of tokens before it answered; let it think less")
    return answer


def _variable(name: str) -> str:
    return os.environ.get(f"UNSNARL_LLM_{name}", "").strip()


def _positive(name: str, default: float, unit: str) -> float:
    try:
        number = float(_variable(name) or default)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise InputError(f"UNSNARL_LLM_{name} is {_variable(name)!r}; expected a number of {unit}")
    return number
