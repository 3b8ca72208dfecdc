import pytest

from bench.errors import InputError
from bench.outputs import check_outputs, is_output, output, write_output


def test_our_own_file_is_replaced_even_after_its_folder_moved(tmp_path):
    write_output(tmp_path / "first" / "clusters.csv", "one")
    moved = (tmp_path / "first").rename(tmp_path / "second") / "clusters.csv"
    write_output(moved, "two")

    assert moved.read_text() == "two" and is_output(moved)


@pytest.mark.parametrize("once_ours", [False, True])
def test_a_file_that_the_user_wrote_or_edited_is_kept_and_named(tmp_path, once_ours):
    path = tmp_path / "paper.tex"
    if once_ours:
        write_output(path, "ours")
    path.write_text("theirs")

    with pytest.raises(InputError, match=r"will not replace .*paper\.tex"):
        write_output(path, "new")
    assert path.read_text() == "theirs" and not is_output(path)


def test_a_link_to_the_users_file_is_no_way_round(tmp_path):
    (tmp_path / "view.csv").write_text("theirs")
    (tmp_path / "link.csv").symlink_to("view.csv")

    with pytest.raises(InputError, match=r"link\.csv"):
        check_outputs([tmp_path / "free.csv", tmp_path / "link.csv"])


def test_a_failed_write_leaves_the_earlier_output_replaceable(tmp_path):
    path = tmp_path / "runs.csv"
    write_output(path, "one")
    with pytest.raises(ZeroDivisionError), output(path) as stream:
        stream.write(b"half")
        raise ZeroDivisionError

    assert path.read_text() == "one" and is_output(path)


def test_a_place_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(InputError, match="not a folder"):
        check_outputs([tmp_path / "file" / "out" / "clusters.csv"])
