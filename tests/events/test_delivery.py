import shutil
import signal
import subprocess
import time
import uuid
from contextlib import contextmanager

import pytest

from edge.access.events import Event, EventType
from edge.config.broker import broker_from
from edge.config.settings import MqttConfig
from edge.devices.embedded_broker import free_port
from edge.errors import UsageError
from edge.events import delivery as delivery_module
from edge.events.delivery import Delivery
from edge.events.streams import Stream
from edge.events.transient import TransientMessages
from tests.brokers import EmbeddedBroker, eventually, require_tool
from tests.parts import recording, running


@contextmanager
def delivering(state, url, **settings):
    """Gives the function that reports an event."""
    broker = broker_from(MqttConfig(**settings), url)
    with recording(state) as parts:

        def report(kind=EventType.IDENTIFIED):
            parts.recorder.report(kind)
            parts.recorder.flush()

        streams = (Stream(topic, state.events, parts.recorder) for topic in ("log", "alarm"))
        messages = TransientMessages("door", parts.wake)
        with running(Delivery(broker, *streams, parts.announcements, messages, {}, lambda: "{}").run):
            yield report


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(delivery_module, "_PATIENCE_AT_END_S", 2)


def log(state, kind=EventType.IDENTIFIED, count=1):
    fields = {"time": "2027-01-01T00:00:00.000Z", "device": "door", "event_type": kind}
    return state.events.append(*(Event(id=str(uuid.uuid4()), **fields) for _ in range(count)))


def numbers(heard, topic):
    return [event["seq"] for event in heard.on(topic)]


def test_old_events_come_in_order_on_log_alone_and_old_alarms_say_that_they_are_late(state, broker):
    log(state, count=250)
    log(state, EventType.WATCHLIST)
    with broker.start().listening() as heard:
        with delivering(state, broker.url) as report:
            eventually(lambda: len(heard.on("log")) == 251)
            report(EventType.WATCHLIST)
        heard.wait_for_sign_off()
        with delivering(state, broker.url):
            eventually(lambda: heard.texts("availability").count("online") == 2)
        heard.wait_for_sign_off(2)
    assert numbers(heard, "log") == list(range(1, 253))
    assert numbers(heard, "event") == [252]
    assert [(alarm["seq"], alarm["late"]) for alarm in heard.on("alarm")] == [(251, True), (252, False)]


def test_only_availability_and_status_are_retained(state, broker):
    with broker.start().listening() as first, delivering(state, broker.url) as report:
        report(EventType.WATCHLIST)
        eventually(lambda: first.on("alarm"))
    with broker.listening() as heard:
        eventually(lambda: len(heard) >= 2)
        time.sleep(0.2)
    assert {message.topic.rpartition("/")[2] for message in heard} == {"availability", "status"}
    assert heard.texts("availability")[-1] == "offline"


def test_a_broker_that_speaks_only_3_1_1_is_served(state):
    broker = EmbeddedBroker().start()
    with broker.listening() as heard, delivering(state, broker.url) as report:
        report()
        eventually(lambda: heard.on("event") and heard.on("log"))
    broker.stop()
    assert state.events.backlog("log") == 0


def test_the_backlog_drains_when_the_broker_comes_up_and_again_after_it_dies(state, broker):
    with delivering(state, broker.url) as report:
        for _ in range(2):
            report()
            time.sleep(0.3)
            assert state.events.backlog("log") == 1
            broker.start()
            eventually(lambda: state.events.backlog("log") == 0)
            broker.stop()


def test_a_frozen_broker_thaws_to_no_stale_news(state, mosquitto, monkeypatch):
    monkeypatch.setattr(delivery_module, "FRESH_S", 0.5)
    with mosquitto.start().listening() as heard, delivering(state, mosquitto.url) as report:
        eventually(lambda: heard.on("status"))
        mosquitto.process.send_signal(signal.SIGSTOP)
        report(EventType.WATCHLIST)
        time.sleep(1.5)
        mosquitto.process.send_signal(signal.SIGCONT)
        eventually(lambda: heard.on("alarm"))
    assert (numbers(heard, "log"), numbers(heard, "event"), heard.on("alarm")[0]["late"]) == ([1], [], True)


def test_events_that_an_acl_refuses_are_kept_and_the_live_topic_goes_on(state, mosquitto, caplog):
    acl = mosquitto.folder / "acl"
    acl.write_text("topic readwrite lassogate/#\ntopic deny lassogate/door/log\n")
    with mosquitto.start("acl_file acl\n").listening() as heard, delivering(state, mosquitto.url) as report:
        for count in (1, 2):
            report()
            eventually(lambda count=count: len(heard.on("event")) == count)
        assert state.events.backlog("log") == 2 and "check its ACL" in caplog.text
        acl.write_text("topic readwrite lassogate/#\n")
        mosquitto.process.send_signal(signal.SIGHUP)
        eventually(lambda: numbers(heard, "log") == [1, 2])


def test_tls_with_a_password_from_a_file(state, mosquitto, caplog):
    require_tool(shutil.which("openssl"), "openssl")
    folder, port = mosquitto.folder, free_port()
    certificate = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=x"
    certificate += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-c", "-b", "users", "gate", "pass wörd"], cwd=folder, check=True)
    (folder / "right").write_bytes("\ufeffpass wörd\r\n".encode())
    (folder / "wrong").write_text("guess")
    mosquitto.start(f"listener {port} 127.0.0.1\ncertfile cert\nkeyfile key\npassword_file users\n")
    url, trusting = f"mqtts://gate@127.0.0.1:{port}", {"ca_file": str(folder / "cert")}
    log(state)
    for settings, complaint in [({}, "CERTIFICATE_VERIFY_FAILED"), (trusting, "Not authorized")]:
        with delivering(state, url, password_file=str(folder / "wrong"), **settings):
            eventually(lambda complaint=complaint: complaint in caplog.text)
    assert state.events.backlog("log") == 1 and "guess" not in caplog.text
    with delivering(state, url, password_file=str(folder / "right"), **trusting):
        eventually(lambda: state.events.backlog("log") == 0)


@pytest.mark.parametrize(
    ("url", "settings", "cause"),
    [
        ("localhost:1883", {}, "must look like"),
        ("mqtt://localhost:secret", {}, "must look like"),
        ("mqtt://a..b", {}, "must look like"),
        ("mqtt://me:secret@localhost", {}, "must not hold a password"),
        ("mqtt://localhost", {"ca_file": "ca"}, "unencrypted"),
        ("mqtts://localhost", {"ca_file": "absent"}, "TLS files"),
        ("mqtt://me@localhost", {"password_file": "absent"}, "cannot read"),
    ],
)
def test_bad_broker_settings_are_named(url, settings, cause):
    with pytest.raises(UsageError, match=cause) as raised:
        broker_from(MqttConfig(**settings), url)
    assert "secret" not in str(raised.value)
