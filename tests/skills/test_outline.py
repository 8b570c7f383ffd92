import pytest

from lessond.skills.outline import link_targets, outline


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("# A\n```sh\n# b\n```\nc", "HEADING FENCE CODE FENCE PROSE"),
        ("````md\n```\n````", "FENCE CODE FENCE"),
        ("- ```sh\n  ls\n  ```\n# A", "FENCE CODE FENCE HEADING"),
        ("<example>\n  ```\n  ls\n  ```\n</example>", "PROSE FENCE CODE FENCE PROSE"),
        ("Run:\n\n    ```\n    ls\n    ```", "PROSE FENCE CODE FENCE"),
        ("Run:\n    ```\n    ls\n    ```", "PROSE PROSE PROSE PROSE"),  # as CommonMark has it
        ("```\nnever closed", "FENCE CODE"),
        ("Title\n===\n\n    # indented\n\n> # quoted", "HEADING PROSE PROSE PROSE"),
        ("---\nname: a\n---\n", "PROSE PROSE PROSE"),
        ("a\rb\n# A", "PROSE HEADING"),
    ],
)
def test_each_line_is_given_its_kind(text, kinds):
    assert [line.kind.name for line in outline(text)] == kinds.split()


def test_a_link_may_have_a_title_brackets_or_spaces():
    line = "label](a.md 'A'), ![b](b_(1).png), [c](<c d.md>) and x[0](no link)"
    assert list(link_targets(line)) == ["a.md", "b_(1).png", "c d.md"]
