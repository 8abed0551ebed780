"""The client against the habits of real endpoints."""

import socket

import pytest

from tests.llm.endpoint import MockResponse, completion, refusal, serving
from unsnarl.errors import InputError, LlmError
from unsnarl.threads.llm import Llm


def ask(llm):
    with llm.connect() as start:
        return start("instructions", "the chat").result()


@pytest.mark.parametrize(
    "response",
    [
        completion("<think>1>5?\nno</think>answer"),
        completion("1>5?\nno</think>answer"),
        completion("answer", reasoning_content="1>5?"),
        completion([{"type": "thinking", "thinking": []}, {"type": "text", "text": "answer"}]),
        completion("answer\nT 1 2 Broken o", "length"),
    ],
)
def test_thinking_and_a_broken_last_line_are_no_part_of_the_answer(endpoint, llm, response):
    endpoint.respond = lambda request: response
    assert ask(llm) == "answer"


def test_a_request_suits_reasoning_models(endpoint):
    endpoint.respond = lambda request: "answer"
    ask(Llm(url=endpoint.url + "/chat/completions/", model="m", key="k", options={"reasoning_effort": "low"}))
    (request,) = endpoint.requests
    assert (request["path"], request["headers"]["Authorization"]) == ("/v1/chat/completions", "Bearer k")
    assert not {"max_tokens", "temperature"} & request.keys()
    assert request["max_completion_tokens"] > 10_000 and request["reasoning_effort"] == "low"
    assert "urllib" not in request["headers"]["User-Agent"]


def test_a_server_that_rejects_the_token_limit_is_asked_without_it(endpoint, llm):
    too_large = refusal(400, "'max_completion_tokens' is too large")
    endpoint.respond = lambda request: too_large if "max_completion_tokens" in request else "answer"
    assert [ask(llm), ask(llm)] == ["answer", "answer"]
    assert ["max_completion_tokens" in request for request in endpoint.requests] == [True, False, False]


def test_a_rate_limit_is_waited_out(endpoint, llm):
    responses = iter([refusal(429, "slow down", Retry_After="0.05"), "answer"])
    endpoint.respond = lambda request: next(responses)
    assert ask(llm) == "answer"


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (refusal(400, "Unsupported parameter:\n\x1b'top_k'"), "HTTP 400: Unsupported parameter: 'top_k'$"),
        (refusal(401, "Incorrect key hunter2"), r"HTTP 401: Incorrect key \*\*\*$"),
        (MockResponse({"detail": [{"input": "the chat"}]}, 422), "HTTP 422: Unprocessable \\w+$"),
        (MockResponse(b"<html>"), "no chat completion"),
        (MockResponse({"choices": []}), "no chat completion"),
        (completion("<think>and so on\nand on", "length"), "ran out of tokens"),
        (completion(None, "length", reasoning_content="and so on"), "ran out of tokens"),
    ],
)
def test_a_failure_names_its_cause(endpoint, response, cause):
    endpoint.respond = lambda request: response
    with pytest.raises(LlmError, match=cause):
        ask(Llm(url=endpoint.url, model="m", key="hunter2"))


@pytest.mark.parametrize("response", [None, refusal(429, "later", Retry_After="20")], ids=["trickle", "wait"])
def test_the_time_out_covers_the_whole_request(endpoint, response):
    endpoint.respond = lambda request: response
    with pytest.raises(LlmError, match=r"timed out|429: later"):
        ask(Llm(url=endpoint.url, model="m", timeout=0.2))


@pytest.mark.slow
def test_no_server_there():
    with socket.create_server(("127.0.0.1", 0)) as closed:
        host = f"127.0.0.1:{closed.getsockname()[1]}"
    with pytest.raises(LlmError, match=f"no answer from {host}"):
        ask(Llm(url=f"http://{host}/v1", model="m"))


def test_nothing_goes_to_or_comes_from_another_service(endpoint, llm, monkeypatch):
    with serving() as other:
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "secret")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: secret\nAuthorization: Bearer secret")
        endpoint.respond = lambda request: refusal(307, "moved", Location=f"{other.url}/chat/completions")
        with pytest.raises(LlmError, match="HTTP 307"):
            ask(llm)
    (request,) = endpoint.requests
    assert other.requests == []
    assert "secret" not in str(request["headers"]) and "Authorization" not in request["headers"]


def test_it_is_off_unless_configured(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant for something else")
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    assert Llm.from_environment() is None


def test_the_key_is_never_shown(configured, monkeypatch):
    monkeypatch.setenv("UNSNARL_LLM_KEY", " hunter2\n")
    llm = Llm.from_environment()
    assert llm.key == "hunter2" and "hunter2" not in repr(llm)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("URL", "127.0.0.1:8080"),
        ("URL", "http://127.0.0.1:port"),
        ("MODEL", ""),
        ("KEY", "密钥"),
        ("TIMEOUT", "soon"),
        ("MAX_MESSAGES", "0"),
        ("OPTIONS", "temperature=0"),
    ],
)
def test_a_wrong_setting_is_named(configured, monkeypatch, name, value):
    monkeypatch.setenv(f"UNSNARL_LLM_{name}", value)
    with pytest.raises(InputError, match=f"UNSNARL_LLM_{name}"):
        Llm.from_environment()
