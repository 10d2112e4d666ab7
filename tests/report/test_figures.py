import numpy as np
import pytest
from matplotlib.image import imread

import mtgauge
from mtgauge.report.figures import create_figure, write_heatmap


def test_write_heatmaps_writes_every_plot_in_every_format(run, tmp_path):
    for name in ("one", "two"):
        (tmp_path / f"{name}.csv").write_text("a,$\\nonsense{$\n1,2\n2,1\n3,5\n")
    flags = [argument for suffix in ("png", "svg", "pdf") for argument in ("--plot-format", suffix)]
    assert run("correlate", tmp_path, "--plots", tmp_path / "plots", "--method", "kendall", *flags).exit_code == 0
    for name in ("mean", "grid", "set.one", "set.two"):
        for suffix, magic_bytes in {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}.items():
            assert (tmp_path / "plots" / f"kendall.{name}.{suffix}").read_bytes().startswith(magic_bytes)


def test_write_heatmap_distinguishes_undefined_from_zero(tmp_path):
    def compute_gray_fraction(r):
        write_heatmap(np.full((2, 2), r), ["a", "b"], "", tmp_path / "plot.png")
        return (imread(tmp_path / "plot.png")[..., :3].max(axis=-1) < 0.9).mean()

    assert compute_gray_fraction(np.nan) > 0.3 > compute_gray_fraction(0.0)


def test_create_figure_rejects_unknown_format(tmp_path):
    with pytest.raises(mtgauge.InputError, match=r"plot\.bmp.*\.png"), create_figure(1, 1, tmp_path / "plot.bmp"):
        pass
