"""A job of `comet` in format version 1, whose defaults and statistics differ from the current ones."""

import json
from pathlib import Path

import numpy as np
import pytest
from tiny_models import save_tiny_comet

from mtgauge.scoring import checkpoints

OLD_DEFAULTS = ["-o", "comet.truncate=false", "-o", "comet.copies=penalise", "-o", "comet.empty=zero"]


def write_lines(name, lines):
    Path(name).write_text("\n".join(lines))
    return name


def test_score_resumes_comet_job_with_its_old_defaults(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = ["score", write_lines("hyp.txt", ["the cat", "a dog"]), "-r", write_lines("ref.txt", ["a cat", "dog"])]
    arguments += ["-s", write_lines("src.txt", ["Katze", "Hund"]), "-m", "comet", "--segments", "scores.jsonl"]
    arguments += ["-o", f"comet.model={save_tiny_comet(tmp_path / 'comet')}"]

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "_convert_to_stored", interrupt)
        run(*arguments, *OLD_DEFAULTS)
    manifest = json.loads(Path("scores.jsonl.job/job.json").read_text())
    fields = manifest["settings"][-1][0][1].split("|")
    manifest["settings"][-1][0][1] = "|".join(field for field in fields if not field.startswith(("empty", "penalties")))
    Path("scores.jsonl.job/job.json").write_text(json.dumps(manifest))
    np.savez("scores.jsonl.job/batch-0-comet-0.npz", np.array([[0.25, 1, 0, 4, 0]] * 2))

    refusal = run(*arguments)
    assert refusal.exit_code == 2
    assert " ".join(OLD_DEFAULTS) in refusal.stderr
    assert run(*arguments, *OLD_DEFAULTS).exit_code == 0
    rows = map(json.loads, Path("scores.jsonl").read_text().splitlines())
    assert [row["comet"] for row in rows] == pytest.approx([0.25, 0.25])
