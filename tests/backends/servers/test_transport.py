import socket
import threading
import time
from contextlib import closing, contextmanager, suppress

import pytest

from harness.backends.servers import transport
from harness.backends.servers.address import is_loopback, parse_address
from harness.backends.servers.ollama.client import Ollama
from harness.backends.servers.transport import Rejected, Transport, Wire
from harness.base.errors import BadInput, InfrastructureError
from tests.support.servers import free_port, scripted_server

OK = {"value": 1}


class Value(Wire):
    value: int


@contextmanager
def replying(*replies, timeout=60, key=""):
    """A transport to a server that gives `replies` in turn and then the last, and its calls."""
    calls = []

    def answer(call):
        calls.append(call)
        return replies[min(len(calls), len(replies)) - 1]

    with (
        scripted_server(answer) as url,
        closing(Transport(parse_address(url), "It", timeout, key)) as server,
    ):
        yield server, calls


@pytest.fixture
def pauses(monkeypatch):
    """The sleeps between tries, which pass at once."""
    slept, clock = [], time.monotonic
    monkeypatch.setattr(time, "sleep", slept.append)
    monkeypatch.setattr(time, "monotonic", lambda: clock() + sum(slept))
    return slept


@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("lab", "http://lab:11434"),
        (":8080", "http://127.0.0.1:8080"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("[::]:1", "http://[::1]:1"),
        (" https://lab/ollama/ ", "https://lab:443/ollama"),
    ],
)
def test_addresses_are_read_as_ollama_reads_them(address, url):
    with closing(Ollama(address, 1)) as ollama:  # it connects to nothing yet
        assert ollama.transport.url.geturl() == url


@pytest.mark.parametrize(
    "address", ["ftp://lab", "lab:port", "lab:99999", "http://", "a b", "a..b", "me:secret@lab"]
)
def test_a_bad_address_is_refused_without_its_password(address):
    with pytest.raises(BadInput, match="address") as refusal:
        parse_address(address)
    assert "secret" not in str(refusal.value)


def test_requests_share_a_connection():
    with replying(OK) as (server, calls):
        assert [server.call("/", Value, {}).value for _ in range(3)] == [1, 1, 1]
    assert len({call.connection for call in calls}) == 1


def test_transport_errors_are_retried_and_recorded():
    cut_short = (200, b'{"val', {"Content-Length": 99, "Connection": "close"})
    with replying(None, cut_short, OK) as (server, _):
        assert server.call("/", Value, {}).value == 1
    assert server.take_retries() == ["RemoteDisconnected", "IncompleteRead"]
    assert server.take_retries() == []


@pytest.mark.parametrize("reply", [(500, {"error": "no"}), (400, {}), (200, b"<html>"), {"v": 1}])
def test_an_error_that_the_server_reports_is_not_retried(reply):
    with replying(reply) as (server, calls), pytest.raises(Rejected):
        server.call("/", Value, {})
    assert len(calls) == 1


def test_a_dead_server_is_given_up_within_seconds(pauses):
    server = Transport(parse_address(f"127.0.0.1:{free_port()}"), "It", 600)
    with pytest.raises(InfrastructureError, match=r"It does not answer at http://127\.0\.0\.1"):
        server.call("/", Value)
    assert 0 < sum(pauses) < 3


def test_a_server_that_stops_listening_and_hangs_is_taken_for_dead(pauses, monkeypatch):
    monkeypatch.setattr(transport, "WATCH_SECONDS", 0.05)
    listener, held = socket.create_server(("127.0.0.1", 0)), []
    server = Transport(parse_address(f"127.0.0.1:{listener.getsockname()[1]}"), "It", 600)
    threading.Thread(target=lambda: (held.append(listener.accept()[0]), listener.close())).start()
    with pytest.raises(InfrastructureError, match="does not answer"):
        server.call("/", Value)
    held[0].close()


def test_a_request_that_times_out_is_not_sent_again():
    release, calls = threading.Event(), []
    with scripted_server(lambda call: (calls.append(call), release.wait(), None)[-1]) as url:
        with pytest.raises(InfrastructureError, match=r"no reply within 0\.5 s.*`timeout=`"):
            Transport(parse_address(url), "It", 0.5).call("/", Value, {})
        release.set()
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("headers", "pause"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"Retry-After": "soon"}, 0.5),
        ({}, 0.5),
    ],
)
def test_a_busy_server_is_waited_for_as_long_as_it_asks(headers, pause, pauses):
    with replying((429, {}, headers), OK) as (server, _):
        server.call("/", Value, {})
    assert (sum(pauses), server.take_retries()) == (pause, ["HTTP 429"])


@pytest.mark.parametrize("after", ["0", "50", "86400"])
def test_waiting_for_a_busy_server_is_bounded(after, pauses):
    busy = 429, {}, {"Retry-After": after}
    with replying(busy) as (server, _), pytest.raises(InfrastructureError, match="too busy"):
        server.call("/", Value, {})
    assert sum(pauses) <= 120 and len(pauses) <= 8


def test_a_servers_error_shows_neither_the_key_nor_control_characters():
    error = (500, {"error": {"message": "bad key s3cret \x1b[2J" + "x" * 999}})
    with replying(error, key="s3cret") as (server, _), pytest.raises(Rejected) as failure:
        server.call("/", Value, {})
    message = str(failure.value)
    assert "bad key [key]" in message and message.isprintable() and len(message) < 300


@pytest.mark.parametrize(
    ("first", "asks"),
    [
        (OK, False),
        ((404, {}), False),
        ((400, {"error": "Bad seed."}), False),
        ((401, {}), True),
        ((403, {}), True),
        ((400, {"error": "Missing Authorization header."}), True),
    ],
)
def test_the_key_goes_only_to_a_server_that_has_asked_for_one(first, asks):
    with replying(first, OK, key="s3cret") as (server, calls):
        server.ask("/", Value)
        server.call("/", Value)
    heard = [call.headers.get("Authorization") for call in calls]
    assert heard == ([None, "Bearer s3cret", "Bearer s3cret"] if asks else [None, None])


def test_a_server_that_is_loading_its_model_is_waited_for_until_the_timeout(pauses):
    loading = 503, {"error": {"message": "Loading model"}}
    with replying(*[loading] * 40, OK) as (server, _):
        assert server.call("/", Value).value == 1
    assert server.take_retries() == ["HTTP 503"]
    with replying(loading, timeout=5) as (server, _), pytest.raises(InfrastructureError) as late:
        server.call("/", Value)
    assert "`timeout=`" in str(late.value) and sum(pauses) == 25


def test_only_traffic_to_other_machines_takes_the_proxy(monkeypatch):
    with replying(OK) as (proxy, through_proxy):
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", f"http://me:p%40ss@{proxy.url.netloc}")
        with replying(OK) as (server, _):
            server.call("/near", Value)
        monkeypatch.setattr(transport, "is_loopback", lambda url: False)
        with replying(OK) as (server, direct):
            server.call("/far", Value)
    assert [call.path for call in through_proxy] == [f"{server.url.geturl()}/far"]
    assert through_proxy[0].headers["proxy-authorization"] == "Basic bWU6cEBzcw=="
    assert not direct


def test_every_spelling_of_this_machine_is_loopback():
    near = (
        "localhost",
        "localhost.",
        "a.localhost",
        "127.0.0.2",
        "127.1",
        "[::1]",
        "[::ffff:7f00:1]",
    )
    far = "lab", "127.example", "localhost.example", "192.0.2.1", "[2001:db8::1]"
    assert tuple(host for host in near + far if is_loopback(parse_address(host))) == near


@pytest.mark.parametrize("proxy", ["socks5://me:secret@127.0.0.1:1", "me:secret@127.0.0.1:port"])
def test_a_proxy_that_cannot_be_used_is_refused_without_its_password(proxy, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", proxy)
    monkeypatch.setattr(transport, "is_loopback", lambda url: False)
    with pytest.raises(BadInput, match="no_proxy") as refusal:
        Transport(parse_address(f"127.0.0.1:{free_port()}"), "It", 1)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "head", [b"", b"HTTP/1.1 200 OK\r\n\r\n", b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n"]
)
def test_a_reply_that_trickles_in_ends_at_the_timeout(head):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        sent = []

        def trickle():
            with listener.accept()[0] as connection, suppress(OSError):
                connection.sendall(head)
                while len(sent) < 300:
                    sent.append(connection.send(b" "))
                    time.sleep(0.1)

        thread = threading.Thread(target=trickle)
        thread.start()
        address = parse_address(f"127.0.0.1:{listener.getsockname()[1]}")
        with (
            closing(Transport(address, "It", 0.5)) as server,
            pytest.raises(InfrastructureError, match=r"no reply within 0\.5 s"),
        ):
            server.call("/", Wire)
        thread.join()
    assert len(sent) < 300
