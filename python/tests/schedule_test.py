from pathlib import Path

import heddle
import numpy as np
import pytest

BLUR = Path(__file__).parents[2] / "examples/blur.hd"


def test_methods_and_text_give_the_same_loops():
    s = heddle.Schedule()
    s["out"].split("y", "yo", "yi", 8, tail="guard").parallel("yo")
    s["img"].in_("rows", name="near").compute_at("out", "yo")
    with s.specialize("W >= 16"):
        s["out"].vectorize("x", 16)
    s.auto()
    text = """out.split(y, yo, yi, 8, tail=guard).parallel(yo)
      near = img.in(rows); near.compute_at(out, yo)
      specialize(W >= LANES) { out.vectorize(x, 16) }
      auto()"""
    kernels = [
        heddle.compile(BLUR, schedule=how)
        for how in (s, text, f"schedule mine for blur {{{text}}}")
    ]
    assert len({kernel.show() for kernel in kernels}) == 1
    img = np.arange(20 * 33, dtype=np.uint16).reshape(20, 33)
    assert np.array_equal(kernels[0](img), heddle.compile(BLUR, target="interp")(img))


def test_every_directive_has_a_method():
    source = (Path(__file__).parents[2] / "ir/schedule.cc").read_text()
    names = source.partition("kNames[] = {")[2].partition("}")[0].split('"')[1::2]
    methods = {*dir(heddle.Stage), *dir(heddle.Schedule), "in"}
    assert len(names) > 30
    assert not set(names) - methods


def test_arguments_stay_arguments():
    s = heddle.Schedule()
    for misuse in (
        lambda: s["out; rows"],
        lambda: s["out"].parallel("y).unroll(x"),
        lambda: s["out"].split_at("y", "3).parallel(y"),
        lambda: s["out"].bind("y", "block.x)"),
    ):
        with pytest.raises(heddle.Error):
            misuse()
    s["rows"].layout('4:1").parallel(y')
    with pytest.raises(heddle.Error, match="layout"):
        heddle.compile(BLUR, schedule=s)
