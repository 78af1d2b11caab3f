import re

import pytest

from edge.web.access import set_password
from edge.web.app import create_app

PASSWORD = "correct horse"


@pytest.fixture
def app(state):
    set_password(state, PASSWORD)
    return create_app(state, None)


@pytest.fixture
def client(app):
    """Signed in, and sending its CSRF token."""
    client = app.test_client()
    assert client.post("/sign-in", data={"password": PASSWORD}).status_code == 200
    client.environ_base["HTTP_X_CSRF_TOKEN"] = re.search('csrf-token" content="(.+)"', client.get("/").text)[1]
    return client
