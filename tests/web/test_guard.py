import http.client
import re
import socket
import ssl
import threading
from contextlib import ExitStack, closing

import pytest

from edge.devices.embedded_broker import free_port
from edge.site.state import State
from edge.web import sessions
from edge.web.access import set_password
from edge.web.host import host_console
from edge.web.server import ConsoleServer
from tests.brokers import eventually
from tests.web.conftest import PASSWORD

OPEN = {"/sign-in", "/kiosk", "/kiosk/now", "/static/1"}


def routes(app, method):
    return {re.sub("<.*?>", "1", rule.rule) for rule in app.url_map.iter_rules() if method in rule.methods} - OPEN


def test_no_route_answers_a_stranger_or_the_kiosk(app, client):
    token = client.post("/kiosk/link").json["lines"][1].partition("#")[2]
    stranger, headers = app.test_client(), {"Authorization": f"Bearer {token}", "X-CSRF-Token": token}
    assert stranger.get("/kiosk/now").status_code == 403
    assert stranger.get("/kiosk/now", headers=headers).status_code == 503  # accepted, but there is no daemon
    stranger.set_cookie("lassogate-8470", token)
    assert {stranger.get(url, headers=headers).location for url in routes(app, "GET")} == {"/sign-in"}
    assert {stranger.post(url, headers=headers).status_code for url in routes(app, "POST")} == {401}
    client.post("/kiosk/link")
    assert stranger.get("/kiosk/now", headers=headers).status_code == 403


@pytest.mark.parametrize(
    "forgery",
    [
        {"HTTP_X_CSRF_TOKEN": ""},
        {"HTTP_X_CSRF_TOKEN": "é"},
        {"HTTP_ORIGIN": "http://localhost:9"},
        {"HTTP_ORIGIN": "null"},
    ],
)
def test_no_change_can_be_forged(app, client, forgery):
    assert {client.post(url, environ_overrides=forgery).status_code for url in routes(app, "POST")} == {403}


@pytest.mark.parametrize(
    ("host", "status"),
    [("127.0.0.1:8470", 200), ("[::1]", 200), ("localhost.example", 400), ("192.0.2.1", 400), ("[", 400), ("", 400)],
)
def test_only_its_own_names_are_answered(app, host, status):
    assert app.test_client().get("/sign-in", environ_overrides={"HTTP_HOST": host}).status_code == status


def test_guessing_is_throttled_and_recorded(app, client, state, monkeypatch):
    def attempt(password, address):
        return app.test_client().post(
            "/sign-in", data={"password": password}, environ_overrides={"REMOTE_ADDR": address}
        )

    monkeypatch.setattr("edge.web.pages.sign_in.matches", lambda _, typed: typed == PASSWORD)
    assert [attempt("guess", "192.0.2.1").status_code for _ in range(6)] == [403] * 5 + [429]
    assert attempt(PASSWORD, "192.0.2.1").status_code == 429
    assert [attempt("guess", f"192.0.2.{10 + host}").status_code for host in range(26)] == [403] * 25 + [429]
    cookie = attempt(PASSWORD, "127.0.0.1").headers["Set-Cookie"]  # the owner has signed in from there before
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
    assert sum(change.action == "wrong password" for change in state.changes.newest_first()) == 30


@pytest.mark.parametrize("ending", ["sign-out", "password", "time"])
def test_a_session_ends(client, state, monkeypatch, ending):
    cookie = client.get_cookie("lassogate-8470").value
    if ending == "sign-out":
        client.post("/sign-out")
    elif ending == "password":
        set_password(state, PASSWORD)
    else:
        monkeypatch.setattr(sessions, "LIFE_S", 0)
    client.set_cookie("lassogate-8470", cookie)
    assert client.get("/people").location == "/sign-in"


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_it_listens_only_while_there_is_a_password(lassogate, state):
    lassogate("config", "set", f"console.port={(port := free_port())}")
    finished = threading.Event()
    (thread := threading.Thread(target=host_console, args=[State(state.folder), None, finished])).start()
    try:
        lassogate("console", "password", typed="aaaaaaaaaaaa").assert_one_line(2, "5 different")
        assert not finished.wait(0.6) and not answers(port)
        assert f"http://127.0.0.1:{port}/" in lassogate("console", "password", typed=PASSWORD).out
        eventually(lambda: answers(port))
        lassogate("console", "off")
        eventually(lambda: not answers(port))
    finally:
        finished.set()
        thread.join()
    assert PASSWORD.encode() not in state.database.path.read_bytes()


def test_unused_connections_hold_no_thread(lassogate, state, monkeypatch):
    lassogate("config", "set", f"console.port={(port := free_port())}")
    monkeypatch.setattr("edge.web.server._SILENCE_S", 600)
    with closing(ConsoleServer(State(state.folder), None)), ExitStack() as unused:
        for _ in range(12):
            unused.enter_context(socket.create_connection(("127.0.0.1", port)))
        (connection := http.client.HTTPConnection("127.0.0.1", port, timeout=60)).request("GET", "/sign-in")
        assert connection.getresponse().status == 200


def test_beyond_loopback_it_speaks_only_tls_and_refuses_large_bodies_unread(lassogate, state):
    lassogate("config", "set", f"console.port={(port := free_port())}", "console.listen=0.0.0.0")
    assert "SHA-256" in lassogate("console", "password", typed=PASSWORD).out
    trust = ssl.create_default_context(cafile=state.folder / "console.pem")

    def ask(method, url, body=None, **headers):
        connection = http.client.HTTPSConnection("localhost", port, context=trust, timeout=20)
        connection.request(method, url, body, {key.replace("_", "-"): value for key, value in headers.items()})
        return connection.getresponse()

    with (
        closing(ConsoleServer(State(state.folder), None)),
        socket.create_connection(("127.0.0.1", port)),
    ):  # which stays silent
        signed_in = ask("POST", "/sign-in", "password=correct+horse", Content_Type="application/x-www-form-urlencoded")
        assert (
            "Secure" in signed_in.headers["Set-Cookie"]
            and "default-src 'self'" in signed_in.headers["Content-Security-Policy"]
        )
        assert ask("GET", "/sign-in", Host="rebound.example").status == 400
        for url in ("/sign-in", "/enrol/upload", "/nowhere"):
            assert ask("POST", url, Content_Length="100000000").status == 413
        with pytest.raises((OSError, http.client.HTTPException)):
            (plain := http.client.HTTPConnection("localhost", port)).request("GET", "/sign-in")
            plain.getresponse()
