from pathlib import Path

from bench.runner.meters import hardware


def test_generations_that_share_a_processor_name_are_other_hardware(monkeypatch):
    def named(family):
        text = f"processor\t: 0\ncpu family\t: {family}\nmodel\t\t: 17\nmodel name\t: AMD EPYC\n"
        monkeypatch.setattr(Path, "read_text", lambda path: text)
        return hardware("cpu")

    assert named(25).startswith("AMD EPYC (family 25, model 17), ")
    assert named(26) != named(25)
