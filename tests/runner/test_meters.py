from pathlib import Path

import torch

from bench.runner.process.meters import hardware
from bench.runner.process.torch_device import warm_up


def test_generations_that_share_a_processor_name_are_other_hardware(monkeypatch):
    def named(family):
        text = f"processor\t: 0\ncpu family\t: {family}\nmodel\t\t: 17\nmodel name\t: AMD EPYC\n"
        monkeypatch.setattr(Path, "read_text", lambda path: text)
        return hardware("cpu")

    assert named(25).startswith("AMD EPYC (family 25, model 17), ")
    assert named(26) != named(25)


def test_a_mac_is_named_by_its_chip(monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    answers = {"machdep.cpu.brand_string": "Apple M3 Pro\n"}
    monkeypatch.setattr("subprocess.check_output", lambda command, text: answers[command[-1]])

    assert hardware("cpu").startswith("Apple M3 Pro, ")


def test_the_warm_up_draws_no_random_number():
    before = torch.get_rng_state()

    warm_up("cpu")

    assert torch.equal(torch.get_rng_state(), before)
