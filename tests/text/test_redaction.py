import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.text.redaction import Secret, find_certain_secrets, find_secrets, redact
from tests.support.secret_forms import forms
from tests.support.shared import DATA, needs_shared_data


def noise(length, alphabet=string.ascii_letters + string.digits):
    """Keys are assembled here, so that no scanner finds one in this file."""
    return "".join(random.Random(length).choices(alphabet, k=length - 1)) + "7"


def pem(edge):
    return f"-----{edge} RSA PRIVATE" + " KEY-----"


BOT_TOKEN = f"{noise(10, '123456789')}:AA{noise(33)}"
CARD = "4111" + " 1111" * 3
CHINESE_ID = "110105" + "19491231" + "002X"
SELF_EVIDENT = [
    ("api key", "sk-" + noise(48)),
    ("api key", "sk-ant-api03-" + noise(90)),
    ("api key", "sk_live_" + noise(24)),
    ("api key", "AKIA" + noise(16, string.ascii_uppercase)),
    ("api key", "AIza" + noise(35)),
    ("token", "ghp_" + noise(36)),
    ("token", "github_pat_" + noise(80)),
    ("token", "xoxb-" + noise(12, string.digits) + "-" + noise(24)),
    ("token", f"eyJ{noise(17)}.eyJ{noise(40)}.{noise(43)}"),
    ("bot token", BOT_TOKEN),
    ("card number", CARD),
    ("card number", CARD.replace(" ", "")),
    ("card number", CARD.replace(" ", "-")),
    ("card number", "3782 " + "822463 10005"),
    ("national id", "-".join(["078", "05", "1120"])),
    ("national id", CHINESE_ID),
    ("private key", f"{pem('BEGIN')}\n{noise(64)}\n{noise(9)}==\n{pem('END')}"),
    ("private key", f"{pem('BEGIN')}\\n{noise(64)}\\n{noise(9)}==\\n{pem('END')}"),
    ("private key", f"{pem('BEGIN')}\n{noise(64)}\n{noise(30)}"),
]


@pytest.mark.parametrize("frame", ["{}", "Use {} from now on.", "用这个{}就行", '{{"a": "{}"}}'])
@pytest.mark.parametrize(("kind", "secret"), SELF_EVIDENT, ids=[kind for kind, _ in SELF_EVIDENT])
def test_a_well_known_shape_is_redacted_wherever_it_stands(frame, kind, secret):
    assert redact(frame.format(secret)) == frame.format(f"[redacted {kind}]")


@pytest.mark.parametrize(
    ("frame", "kind", "secret"),
    [
        ("POST https://api.telegram.org/bot{}/getMe", "bot token", BOT_TOKEN),
        ('"first line\\n{}"', "token", "ghp_" + noise(36)),
        ("-H 'Authorization: Bearer {}'", "token", noise(32)),
        ("Authorization: Basic {}", "token", noise(22) + "=="),
        ("postgres://app:{}@db.internal:5432/app", "password", "sw0rd@fish"),
        ("redis://:{}@localhost", "password", "swordfish"),
        ("DB_PASSWORD={} make migrate", "password", "swordfish"),
        ('{{"password": "{}"}}', "password", "correct horse battery"),
        ("password: {}\nuser: ann", "password", "hunter2"),
        ("/login?password={}&next=home", "password", "hunter2"),
        ("psql --password {} -h db", "password", "swordfish"),
        ("mysql -u root -p{} shop", "password", "hunter2"),
        ("sshpass -p '{}' ssh box", "password", "swordfish"),
        ("curl -s -u ann:{} localhost", "password", "hunter2"),
        ("my password is {}.", "password", "swordfish"),
        ("The password for the staging box is {}, remember it", "password", "Tr0ub4dor&3"),
        ("my password is {} and it works", "password", "S3cret!pw"),
        ("数据库密码是{}，别忘了", "password", "swordfish"),
        ("密碼改成「{}」了", "password", "芝麻開門"),
        ("密码{}记一下", "password", "abc12345"),
        ("我的password是{}哦", "password", "hunter2"),
        ("log in with password {} on the test server", "password", "Tr0ub4dor99"),
        ("Use {} as the password", "password", "Xk29vLq8"),
        ("the staging login is admin / {}", "password", "Xk29vLq8"),
        ("| Account | Password |\n|---|---|\n| ann | {} |", "password", "Xk29vLq8"),
        ("pw: {}", "password", "hunter2"),
        ("my wifi password is {}", "password", "sunshine"),
        ("the passphrase is {}.", "password", "correct horse battery staple"),
        ("my bank PIN is {}.", "password", "4821"),
        ("邮箱密码改成了{}", "password", "abc12345"),
        ("hooks.slack.com/services/T01AB/B02CD/{}", "token", noise(24)),
        ("My SSN is {}.", "national id", "078051120"),
        ("身分證字號 {}", "national id", "A123456789"),
        ("National Insurance number {} is mine", "national id", "QQ 12 34 56 C"),
        ("密钥：{}。", "api key", noise(24)),
        ("export SERVICE_API_KEY={}", "api key", noise(32, "0123456789abcdef")),
        ("aws_secret_access_key = {}", "api key", noise(20) + "/" + noise(19)),
        ("my api key is {}", "api key", noise(24)),
        ("client_secret: '{}'", "secret", noise(24)),
        ("deploy --token {} --prod", "token", noise(24)),
    ],
    ids=lambda value: value if "{}" in value else "",
)
def test_context_gives_a_secret_away(frame, kind, secret):
    assert redact(frame.format(secret)) == frame.format(f"[redacted {kind}]")


@pytest.mark.parametrize(
    "text",
    [
        "Never put a password, token or API key in a commit.",
        "The password is wrong. The password is stored in the vault. My password is expired.",
        "密码是什么？密码不要写进代码，密码是 bcrypt 加密的",
        "API_KEY=$API_KEY TOKEN=${GITHUB_TOKEN} PASSWORD=$(pass show db)",
        "Authorization: Bearer <token>",
        "api_key: your-key-here",
        "OPENAI_API_KEY=sk-" + "x" * 40,
        'password = os.environ["DB_PASSWORD"]',
        "const token = process.env.OAUTH2_TOKEN; secret = load_secret_v2(name)",
        "def login(password: str, token: OAuth2Token | None): connect(password=password)",
        "max_tokens=4000000000 token_count: 1234567890123",
        "postgres://user:password@localhost:5432/db and http://localhost:3000/@ann",
        "PWD=/home/ann/project2 tests pass: 1234",
        "docker login --password-stdin; mysql -p shop; mysql -P3306",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "id 123e4567-e89b-12d3-a456-426614174000 and 41111111-1111-1111-1111-111111111111",
        "at 2026-12-25T06:17:45Z, 1766643465123, 1766643465123456 or 20261225061745123",
        "ratio 0.4111111111111111, order 4111 1111 1111 1112, part 000-12-3456",
        "Hash the password with PBKDF2WithHmacSHA256 and a Base64Encoder, as of 20261225T0617Z.",
        "Fail if password is absent. Pin 2024 as the year. The passphrase is not in the repo.",
        "Never send the API key to S3/CloudFront.",
        "TOKEN=0x" + "1f9A" * 10,
        "class sk-folding-cube-container, task-0123456789abcdefghijklmn",
        f"A key file starts with {pem('BEGIN')} and goes on.",
    ],
)
def test_what_only_looks_like_a_secret_is_left_alone(text):
    assert find_secrets(text) == []


@pytest.mark.parametrize("form", forms("secrets"), ids=lambda form: form.line)
def test_no_part_of_a_secret_is_left(form):
    assert form.leaks_in(form.text)
    assert not form.leaks_in(redact(form.text))


@pytest.mark.parametrize("form", forms("harmless"), ids=lambda form: form.line)
def test_rules_code_hashes_and_names_come_through_whole(form):
    assert redact(form.text) == form.text


@pytest.mark.parametrize("extra", ["", "+/", "-_"])
@pytest.mark.parametrize("length", [20, 32, 64])
def test_a_random_token_needs_no_prefix_and_no_context(length, extra):
    chance, alphabet = random.Random(0), string.ascii_letters + string.digits + extra
    tokens = ["".join(chance.choices(alphabet, k=length)) for _ in range(300)]
    assert sum(token in redact(f"Try {token} now.") for token in tokens) <= 3


def test_no_pasted_secret_reaches_the_data_folder(home):
    pasted = [form for form in forms("secrets") if "‹" in form.line or "marmalade" in form.line]
    for form in pasted:
        home.says(f"No, never do that again. Always use this:\n{form.text}")
    home.catch_up()
    assert home.status()["turns"] == len(pasted)
    stored = home.stored_bytes().lower()
    assert [s for form in pasted for s in form.secrets if s.lower().encode() in stored] == []


def test_redacted_text_that_is_quoted_as_json_and_redacted_again_is_still_json():
    for form in (*forms("secrets"), *forms("harmless")):
        quoted = json.dumps([redact(form.text), {"text": "next"}], ensure_ascii=False)
        assert json.loads(redact(quoted))[1] == {"text": "next"}


@pytest.mark.parametrize(
    "text", [f"try {noise(32)}", "password: sunshine", "docker login -u ann -p swordfish"]
)
def test_a_guess_is_redacted_but_is_no_ground_for_an_accusation(text):
    assert find_secrets(text)
    assert find_certain_secrets(text) == []


@pytest.mark.parametrize("text", ['ok ? "pass" : "fail"', "API_KEY=sk-ant-api03-..."])
def test_a_conditional_and_a_shortened_key_are_no_credentials(text):
    assert find_certain_secrets(text) == []


def test_positions_count_characters_and_overlaps_become_one_secret():
    before, key = "🔑 密 \ud83d API_KEY=", "sk-" + noise(40)
    assert find_secrets(before + key) == [Secret("api key", len(before), len(before + key))]


FRAGMENTS = [secret for _, secret in SELF_EVIDENT] + [
    *("password", "token", "密码", "api_key", "Bearer ", "://", "hunter2", "[redacted token]"),
    *(" is ", "是", *" \n=:@'\"-.]$/", " -p", "key", noise(18)),
]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4)).map("".join))
def test_redacting_twice_changes_nothing(text):
    once = redact(text)
    assert redact(once) == once
    assert (once == text) == (find_secrets(text) == [])


@needs_shared_data
def test_published_skills_hold_no_certain_secret():
    files = list((DATA / "skills").rglob("*.md"))
    assert files
    assert [path for path in files if find_certain_secrets(path.read_text())] == []
