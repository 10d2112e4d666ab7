import random

import pytest


@pytest.fixture
def parallel_files(tmp_path, monkeypatch):
    """Return a function that writes hyp.txt and ref.txt with `line_count` distinct lines to the working directory."""
    monkeypatch.chdir(tmp_path)

    def write_files(line_count):
        rng = random.Random(6)
        vocabulary = ["".join(rng.choices("abcdefghijklmnop", k=4)) for _ in range(300)]
        references = [rng.choices(vocabulary, k=9) for _ in range(line_count)]
        hypotheses = [[word if rng.random() < 0.7 else rng.choice(vocabulary) for word in row] for row in references]
        for name, rows in (("ref.txt", references), ("hyp.txt", hypotheses)):
            (tmp_path / name).write_text("".join(" ".join(row) + "\n" for row in rows))
        return ["hyp.txt", "-r", "ref.txt"]

    return write_files
