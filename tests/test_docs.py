import re
import shlex
from pathlib import Path

import pytest

from edge.cli.main import lassogate as commands
from edge.site.state import create_state
from tests.scenes import portrait, save

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# They need a camera, a broker or data sets, or never end. Their options are still checked.
ONLY_PARSED = {"run", "send", "demo", "evaluate", "fit", "calibrate", "doctor", "bench", "--follow", "serve"}
TYPED = "0012345678901\n"  # it serves as a password, a passphrase and a card


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())


def examples(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("lassogate ")]


def parse(words):
    command = commands
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    command.make_parser(command.context_class(command)).parse_args(words)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_commands_run_in_their_order(page, lassogate, orl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LASSOGATE_STATE", "state")
    for number, photo in enumerate(orl[0][:3]):
        save(portrait(photo), tmp_path / "photos" / f"{number}.jpg")
    save(portrait(orl[0][5]), tmp_path / "visitor.jpg")
    Path("roster.csv").write_text("".join(blocks(page, "csv")))
    Path("passphrase").write_text(TYPED)
    create_state(Path("other"), "fused").write_text('device = "other"\nmqtt.url = "mqtt://localhost"')
    if ["init"] not in examples(page):
        create_state(Path("state"), "fused").write_text('device = "door"\nmqtt.url = "mqtt://localhost"')
        assert lassogate("enroll", "J.R. Doe", "photos").status == 0
    for words in examples(page):
        words, target = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
        parse(words)
        if not ONLY_PARSED & set(words):
            expanded = [each for word in words for each in (Path().glob(word) if "*" in word else [word])]
            elsewhere = ["--state", "other"] * bool({"follow", "restore"} & set(words))
            outcome = lassogate(*expanded, *elsewhere, typed=TYPED)
            assert outcome.status == 0, (words, outcome)
            if target:
                Path(target).write_bytes(outcome.out.encode(errors="replace"))


def test_every_command_is_documented():
    text = (ROOT / "docs" / "commands.md").read_text()
    for name, command in commands.commands.items():
        assert all(
            re.search(rf"[` ]{word}\b", "".join(map(Path.read_text, PAGES)))
            for word in getattr(command, "commands", ())
        )
        assert f"`{name}" in text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
        assert target.exists()
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
