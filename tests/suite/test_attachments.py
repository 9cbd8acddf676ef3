import pytest

from turngate import limits


def test_a_files_type_is_known_by_its_ending(folder):
    for name in ("a.PNG", "b.pdf", "c.log"):
        folder.write(name, "content")

    turn = folder.turn(
        "files: [a.PNG, b.pdf, c.log, {path: c.log, type: image}, 'https://a.example/d.jpg?x=1']"
    )

    assert [file.type for file in turn.files] == ["image", "pdf", "text", "image", "image"]
    assert (turn.files[-1].path, turn.files[-1].url) == (None, "https://a.example/d.jpg?x=1")


def test_the_digest_follows_the_content_but_not_the_line_endings(folder):
    def digest(content):
        folder.write("a.txt", content)
        return folder.turn("files: [a.txt]").files[0].digest

    assert digest(b"one\ntwo") == digest(b"one\r\ntwo") != digest(b"one\nthree")


def test_an_included_file_finds_attachments_from_its_own_folder(folder):
    folder.write("evals/cases/a.txt", "content")
    folder.write("evals/cases/one.yaml", "- {input: a, files: [a.txt]}")

    suite = folder.load("include: cases/one.yaml", "evals/suite.yaml")

    assert suite.test_cases[0].turns[0].files[0].path == "cases/a.txt"


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("reprot.pdf", '"reprot.pdf": no such file; did you mean "report.pdf"?'),
        (".", "is a folder"),
        ("sheet.xlsx", "is not text; a turn can carry"),
        ("{type: pdf}", "needs `path` or `url`"),
        ("{path: report.pdf, url: 'https://a.example/b.pdf'}", "only one of them"),
        ("{url: 'file:///b.pdf'}", "not an http or https address"),
        ("{url: 'https://a.example/b'}", "add `type`"),
        ("{path: report.pdf, digest: abc}", "Turngate works it out itself"),
    ],
)
def test_a_file_that_could_not_be_sent_is_refused(folder, file, expected):
    folder.write("report.pdf", b"%PDF")
    folder.write("sheet.xlsx", b"PK\x03\x04\0")

    assert expected in folder.turn_problem(f"files: [{file}]")


def test_a_file_over_the_limit_is_refused(folder):
    with folder.write("big.pdf", b"").open("wb") as file:
        file.truncate(limits.ATTACHMENT_BYTES + 1)

    assert "larger than the limit of 32 MiB" in folder.turn_problem("files: [big.pdf]")
