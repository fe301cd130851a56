import csv
from types import SimpleNamespace

import numpy as np
import pytest

from explorer import ExplorerError
from explorer.analysis.statistics import Histogram
from explorer.analysis.table import Table


def table(name):
    return Table([SimpleNamespace(name=name, low=-1.5)], "rows", ["name", "low"])


@pytest.mark.parametrize(
    ("name", "written"),
    [
        *((name, f"'{name}") for name in ("=1+1", "+a", "-a", "@a", "\ta", "\ra", " =a")),
        *((name, name) for name in ('a,"b"\nc', "卷积", "12")),
    ],
)
def test_in_a_csv_text_stays_text_and_numbers_stay_numbers(tmp_path, name, written):
    table(name).to_csv(tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file, quoting=csv.QUOTE_NONNUMERIC))
    assert rows == [["name", "low"], [written, -1.5]]


def test_a_csv_that_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(ExplorerError, match="Cannot write"):
        table("a").to_csv(tmp_path)


def test_a_histogram_that_grew_counts_as_one_made_at_once():
    parts = [np.random.default_rng(0).normal(size=500) * size for size in (0, 1e-3, 1, 70)]
    histogram = Histogram()
    for part in parts:
        histogram.add(np.append(part, np.nan))
    start, width, counts = histogram.bars(50)
    edges = start + width * np.arange(len(counts) + 1)
    assert 25 <= len(counts) <= 50
    assert counts == np.histogram(np.concatenate(parts), edges)[0].tolist()
    assert sum(counts) == 2000
