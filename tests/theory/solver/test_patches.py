import pytest

from friedmann.theory.solver import patches


def patched(folder, *hunks):
    (folder / "one.c").write_text("first\nsame\n\nmiddle\nsame\nlast")
    files = [folder / f"{number}.patch" for number in range(len(hunks))]
    for file, hunk in zip(files, hunks, strict=True):
        file.write_text(f"Why.\n\n--- a/one.c\n+++ b/one.c\n@@ -99,1 +99,1 @@\n{hunk}")
    patches.apply(files, folder)
    return (folder / "one.c").read_text().split()


def test_patches_share_their_context_and_ignore_line_numbers(tmp_path):
    result = patched(tmp_path, " same\n\n-middle\n+changed\n", " middle\n+one\n", "+two\n same\n last\n")
    assert result == ["first", "same", "changed", "one", "two", "same", "last"]


@pytest.mark.parametrize(
    ("hunks", "message"),
    [(["-same\n"], "in 2 places"), (["-midd\n"], "in 0 places"), (["-last\n", " same\n-last\n"], "another")],
)
def test_a_hunk_that_has_no_place_of_its_own_is_an_error(tmp_path, hunks, message):
    with pytest.raises(ValueError, match=message):
        patched(tmp_path, *hunks)
