"""Secrets reach no index, prompt, suggestion, snapshot or log."""

import pytest

from support import open_at_cursor, suggestion, write
from warmline.index.secrets import is_secret_file, redact

TOKEN = "ghp_" + "a1B2" * 9
ROW = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
VALUE = "q7Zx3LmP9vRt2KwB8nYc"


@pytest.mark.parametrize(
    "text",
    [
        f"{BEGIN}\n{ROW}\n{ROW}\n{END}",
        f"{BEGIN}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,AB12\n\n{ROW}\n{END}",
        pytest.param(f"{BEGIN}\n" + f"{ROW[:32]}\n" * 999 + END, id="long, in short rows"),
        f"# {BEGIN}\n# {ROW}\n# {ROW}\n# {END}",
        f'["{BEGIN}",\n "{ROW}",\n "{ROW}"]',
        f'"{BEGIN}\\n{ROW}\\n{END}"',
        f'API_KEY = "{VALUE}"',
        f'const authToken: string = "{VALUE}";',
        f'{{"client_secret": "{VALUE}"}}',
        f"password: {VALUE}",
        f'aws_secret_access_key := "{VALUE}"',
        f"url = 'postgres://app:{VALUE}@db/main'",
    ],
)
def test_a_secret_is_cut_and_the_code_around_it_stays(text):
    cut = redact(f"before = 1\n{text}\nafter = 2\n")
    assert ROW[:20] not in cut
    assert VALUE not in cut
    assert cut.split("\n")[:: text.count("\n") + 2] == ["before = 1", "after = 2"]


@pytest.mark.parametrize(
    "code",
    [
        f'if line == "{BEGIN}":\n    read()\nelif line == "{END}":\n    stop()',
        f'marker = "{BEGIN}"\n' + "step()\n" * 99 + f'digest = "{ROW}"',
        'token = "application/x-www-form-urlencoded"',
        "password = settings.DATABASE_PASSWORD",
        'digest = "9f86d081884c7d659a2feaa0c55ad015"',
        'url = f"https://{user}:{password}@host"',
    ],
)
def test_ordinary_code_is_left_whole(code):
    assert redact(code) == code


def test_secret_files_are_known_by_name_and_by_folder():
    assert all(map(is_secret_file, ["a/.env.local", ".ssh/work", "x/.docker/config.json"]))
    assert not any(map(is_secret_file, ["config.json", "env.py", "docs/ssh/keys.md"]))


def test_nothing_stored_or_sent_holds_a_secret(remote, root):
    source = f'token = "{TOKEN}"\nkey = """{BEGIN}\n{ROW}\n{END}"""\ndef avocet():\n    pass\n'
    write(root, f"--- .env\nDB={VALUE}\n--- app.py\n{source}")
    (root / "notes.txt").symlink_to(".env")
    daemon, endpoint = remote
    editor = daemon.editor(root)
    editor.sync(embeddings=True)
    assert editor.search("avocet")[0]["symbol"] == "avocet"
    for name, text in ((".env", f"DB={VALUE}"), ("notes.txt", f"DB={VALUE}"), ("app.py", source)):
        editor.open(uri := (root / name).as_uri(), text)
        editor.chat(f"is {TOKEN} in @.env or @app.py or @notes.txt", textDocument={"uri": uri})
    stored = [file.read_bytes() for file in daemon.home.rglob("*") if file.is_file()]
    everything = b"".join(stored) + repr(endpoint.requests).encode()
    assert b"avocet" in everything
    assert not [secret for secret in (TOKEN, ROW, VALUE) if secret.encode() in everything]


def test_no_completion_is_made_inside_a_private_key(daemon, root):
    editor, rows = daemon.editor(root), f"{ROW}\n" * 200
    inside = open_at_cursor(editor, root / "a.py", f"{BEGIN}\n{rows}{ROW[:44]}$0\n{END}\n")
    editor.sync()
    assert suggestion(editor, inside, invoked=True) == ""
