"""What is made to be shared holds no path, user name, row of data or print."""

import pytest

from bench.locations import REFERENCE
from bench.store.commands import repeat_command
from bench.store.folder import Store
from bench.store.merging import merge
from bench.store.sharing import shareable, without_paths
from tests.report.records import record

ROW = "P017,Jane Roe,93.25"


def leaky(home="/home/alice/work", **fields):
    own = {
        "method_file": f"{home}/ours.py",
        "method_reference": f"{home}/ours.py:Ours",
        "method_modules": [f"{home}/losses.py"],
        "method_code": {"../../alice/losses.py": "0"},
        "overrides": {"weights": f"{home}/w.pt", "init": [[93.25, 1.0]], "steps": 3},
        "data_options": {"labels": [f"{home}/y.csv"], "annotations": ["../alice/m.csv", "mg/l"]},
        "data_note": f"Read from '{home}/cohort.csv'.",
        "data_warnings": [f"{home}/a.csv repeats the labels"],
        "warnings": [f"odd row {ROW}", "collapsed: one cluster holds 95% of the rows"],
        "details": {"first": [93.25, 1.0], "worst": ROW, "rounds": 4},
        "status": "failed",
        "reason": f"ValueError: cannot read {ROW} in {home} (ours.py:7, in fit)",
        "log": f"{ROW}\nTraceback",
    }
    return record("ours", **own | fields)


@pytest.mark.parametrize(
    "home",
    ["/home/alice/work", "/Users/alice smith/my work", r"C:\Users\alice\work", r"\\host\alice", "~alice"],
)
def test_nothing_private_is_left_and_the_rest_is(home):
    shared = shareable(leaky(home))

    assert not any(secret in shared.model_dump_json() for secret in ("alice", "P017", "Roe", "93.25"))
    assert (shared.method_reference, shared.method_file) == (".../ours.py:Ours", ".../ours.py")
    assert shared.reason == "ValueError (ours.py:7, in fit)"
    assert shared.warnings[1] == "collapsed: one cluster holds 95% of the rows"
    assert (shared.details, shared.settings["steps"]) == ({"rounds": 4}, 3)
    assert shared.data_warnings == [".../a.csv repeats the labels"]
    assert "--labels=.../y.csv --annotations=.../m.csv,mg/l" in repeat_command(shared)
    assert shareable(shared) == shared


def test_a_command_says_when_it_may_lack_the_options_that_read_the_data():
    assert "# add any options" in repeat_command(record())
    assert "#" not in repeat_command(record(data_options={}))


def test_a_relative_file_of_an_option_loses_its_folders_and_a_pattern_keeps_its_slashes():
    options = {"labels": ["alice/y.csv"], "id_pattern": [r".\d+"]}

    assert shareable(record(data_options=options)).data_options == options | {"labels": [".../y.csv"]}


def test_the_warning_of_a_batch_is_shared_for_a_users_method_too():
    warning = "the clusters follow 'site' (Cramér's V 0.91); if that is not so, take it out with --batch site"

    assert shareable(leaky(warnings=[warning])).warnings == [warning]


def test_a_built_in_method_keeps_its_messages_but_not_those_of_an_error():
    skipped = record("mcca", status="skipped", reason="needs image views")
    failed = record("mcca", status="failed", reason=f"KeyError: '{ROW}'")

    assert (shareable(skipped), shareable(failed).reason) == (skipped, "KeyError")


def test_runs_that_differ_only_in_a_path_stay_apart():
    one, other = (record(overrides={"weights": f"/home/alice/{name}/w.pt"}) for name in "ab")

    assert shareable(one).id != shareable(other).id


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see /srv/a b/x.csv and /home/al.ice, too", "see .../x.csv and ..., too"),
        ("cannot open '../alice/data' (file:///home/alice/x.npy)", "cannot open '...' (.../x.npy)"),
        ("https://doi.org/10.1/abc, 3 / 4, mg/l, train/loss and 1/2/2020", None),
    ],
)
def test_paths_are_told_from_other_slashes(text, expected):
    assert without_paths(text) == (expected or text)


def test_records_only_is_shareable(tmp_path):
    Store.create(tmp_path / "own").put(leaky())

    assert merge([tmp_path / "own"], tmp_path / "out", records_only=True) == {"added": 1}
    assert merge([tmp_path / "own"], tmp_path / "out", records_only=True) == {"already there": 1}
    assert Store(tmp_path / "out").records() == [shareable(leaky())]


@pytest.mark.slow
def test_the_reference_is_shareable_as_it_is():
    assert all(shareable(run) == run for run in Store(REFERENCE).records())
