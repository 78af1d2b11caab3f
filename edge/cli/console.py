"""`console password`, `off`, `show`, `kiosk` and `serve`."""

from typing import TYPE_CHECKING

import click

from edge.cli.common import say, secret, with_state
from edge.cli.run import prepare_to_serve
from edge.errors import UsageError

if TYPE_CHECKING:
    from edge.site.state import State


@click.group()
def console() -> None:
    """The web console. It is off until it has a password, and then runs inside the daemon."""


@console.command()
@with_state
def password(state: "State") -> None:
    """Set the password, from the keyboard or standard input. Everybody is signed out."""
    from edge.web.access import set_password
    from edge.web.certificate import ensure_certificate

    typed = secret("The console's new password", twice=True)
    ensure_certificate(state)
    set_password(state, typed)
    _describe(state)


@console.command()
@with_state
def off(state: "State") -> None:
    """Take the password away, which closes the console and the kiosk."""
    from edge.web.access import set_password

    set_password(state, None)
    say("The console is off")


@console.command()
@with_state
def show(state: "State") -> None:
    """Show its address, and its certificate's fingerprint."""
    _require_password(state)
    _describe(state)


@console.command()
@with_state
def kiosk(state: "State") -> None:
    """Make a link for a screen at the door. Any earlier one stops working."""
    from edge.web.access import console_urls, new_kiosk_token

    _require_password(state)
    token = new_kiosk_token(state, state.admin())
    for url in console_urls(state.config.console):
        say(f"{url}kiosk#{token}")


@console.command()
@with_state
def serve(state: "State") -> None:
    """Run the console without the daemon, and so without a camera."""
    from edge.web import host

    _require_password(state)
    host.serve(state, None, prepare_to_serve())


def _require_password(state: "State") -> None:
    from edge.web.access import password_hash

    if not password_hash(state):
        raise UsageError("the console is off; turn it on with `lassogate console password`")


def _describe(state: "State") -> None:
    from edge.web.access import console_urls
    from edge.web.certificate import ensure_certificate

    config = state.config.console
    say(f"While the daemon runs, the console is at {' and '.join(console_urls(config))}")
    if config.is_on_loopback:
        say("To reach it from a phone: `lassogate config set console.listen=0.0.0.0`, and restart the daemon.")
    elif not config.cert_file:
        say("The browser will warn of its certificate, which is self-signed. Check that its SHA-256 is")
        say(ensure_certificate(state))
