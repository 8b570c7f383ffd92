import socket
from urllib.parse import urlsplit

import pytest

from tests.support.fake_proxy import FakeSocks
from tests.support.home import PNPM, eventually


@pytest.fixture
def socks(home, telegram):
    """The only way to Telegram: nothing listens at the address that lessond is given."""
    port = urlsplit(telegram.settings["base_url"]).port
    with socket.socket() as deaf, FakeSocks(leads_to=port) as proxy:
        deaf.bind(("127.0.0.1", 0))
        home.configure(telegram={"base_url": f"http://127.0.0.1:{deaf.getsockname()[1]}"})
        yield proxy


def test_run_and_doctor_reach_telegram_through_a_socks_proxy(home, telegram, socks):
    home.env["ALL_PROXY"] = f"socks5://{socks.address}"
    for text in PNPM:
        home.says(text)
    with home.daemon():
        (card,) = eventually(lambda: telegram.cards)
        telegram.type("yes", replying_to=card)
        eventually(home.project_rules.exists)
    assert "may write to chat" in str(home.json("doctor"))


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
def test_the_environment_file_sets_the_proxy(home, telegram, socks, scheme):
    home.data.mkdir()
    (home.data / "environment").write_text(f"all_proxy={scheme}://me:p%40ss@{socks.address}\n")
    home.keeps_saying()
    assert (len(telegram.cards), set(socks.logins)) == (1, {("me", "p@ss")})


def test_the_shells_proxy_goes_before_the_files_however_it_is_spelled(home, telegram, socks):
    home.data.mkdir()
    (home.data / "environment").write_text(f"all_proxy=socks5://file:a@{socks.address}\n")
    home.env["ALL_PROXY"] = f"socks5://shell:a@{socks.address}"
    home.keeps_saying()
    assert set(socks.logins) == {("shell", "a")}


def test_no_proxy_is_obeyed(home, telegram, socks):
    home.env |= {"ALL_PROXY": f"socks5://{socks.address}", "NO_PROXY": "127.0.0.1"}
    home.configure(telegram=telegram.settings)
    home.keeps_saying()
    assert (len(telegram.cards), socks.logins) == (1, [])


@pytest.mark.parametrize("scheme", ["socks4", "socks5", "http"])
def test_a_proxy_that_fails_is_named_and_learning_goes_on(home, telegram, scheme):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        home.env["ALL_PROXY"] = f"{scheme}://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}"
        home.keeps_saying()
    (warning,) = home.status()["warnings"]
    assert "proxy in ALL_PROXY" in warning
    assert b"hunter2" not in home.stored_bytes()
