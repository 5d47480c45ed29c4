"""The device-mapping and coarsening tables, against their files' own labels and the papers."""

import math
from collections import Counter, defaultdict
from statistics import geometric_mean

import pytest

from zoo.datamodules.coarsening import ORACLES, RUNTIMES, Coarsening
from zoo.datamodules.devmap import FILES, Devmap
from zoo.datamodules.pinned import read_lines
from zoo.errors import UserError
from zoo.representations.columns import GreweColumns, MagniColumns


@pytest.mark.parametrize(
    ("data", "known"), [(Devmap, "amd, nvidia"), (Coarsening, "fermi, kepler")]
)
def test_an_unknown_platform_lists_the_known_ones(data, known):
    with pytest.raises(UserError, match=known):
        data().table("intel")


@pytest.mark.published
@pytest.mark.parametrize(
    ("platform", "static", "accuracy", "speedup"),
    [("amd", 0, 0.588, 1.67), ("nvidia", 1, 0.569, 1.34)],
)
def test_devmap_has_the_published_labels_and_oracle(platform, static, accuracy, speedup):
    table = Devmap().table(platform)
    labels = [table.choices[row.label] for row in table.rows]
    assert labels == [line["oracle"] for line in read_lines(FILES[platform])]
    assert [row.index for row in table.rows] == list(range(680))
    assert round(labels.count(table.choices[static]) / 680, 3) == accuracy
    gains = [row.costs[static] / min(row.costs) for row in table.rows]
    assert round(geometric_mean(gains), 2) == speedup


@pytest.mark.published
def test_devmap_rows_know_their_source_application_and_suite():
    data = Devmap()
    rows = data.table("amd").rows
    assert [row.code for row in rows] == [row.code for row in data.table("nvidia").rows]
    distinct = [len({getattr(row, key) for row in rows}) for key in ("name", "code", "application")]
    assert distinct == [256, 247, 71]
    assert Counter(row.suite for row in rows) == {
        "npb": 527,
        "shoc": 48,
        "rodinia": 31,
        "polybench": 27,
        "parboil": 19,
        "amd": 16,
        "nvidia": 12,
    }
    first = read_lines(FILES["amd"])[0]
    features = data.represent(GreweColumns(), rows[:1])[0].features
    assert len(features) == 6
    assert all(float(first[key]) == value for key, value in {**features, **rows[0].aux}.items())


@pytest.mark.published
def test_coarsening_has_the_published_labels_and_oracle():
    gains = []
    for platform in Coarsening.platforms:
        table, gpu = Coarsening().table(platform), platform.capitalize()
        for index, (row, line) in enumerate(zip(table.rows, read_lines(ORACLES), strict=True)):
            assert (row.index, row.name) == (index, line["kernel"])
            assert float(table.choices[row.label]) == float(line[f"cf_{gpu}"])
            assert row.costs[row.label] == float(line[f"runtime_{gpu}"])
            gains.append(row.costs[0] / row.costs[row.label])
    assert (len(gains), round(geometric_mean(gains), 3)) == (68, 1.277)


@pytest.mark.published
def test_an_unmeasured_factor_has_no_cost_and_repeats_the_last_features():
    rows = {row.name: row for row in Coarsening().table("fermi").rows}
    assert sum(not math.isnan(row.costs[5]) for row in rows.values()) == 5
    assert [math.isnan(cost) for cost in rows["nbody"].costs] == [False] * 4 + [True] * 2
    lines = [line for line in read_lines(RUNTIMES) if line["kernel"] == "blackscholes"]
    expected = [float(lines[at][f"PCA{i}"]) for at in (0, 1, 2, 3, 3, 3) for i in range(1, 8)]
    features = Coarsening().represent(MagniColumns(), [rows["blackscholes"]])[0].features
    assert list(features.values()) == expected


@pytest.mark.published
@pytest.mark.parametrize(("platform", "telling"), [("amd", 254), ("nvidia", 285)])
def test_by_default_no_transfer_tells_which_device_won(platform, telling):
    runs = [line["dataset"] for line in read_lines(FILES[platform])]

    def sizes_of_each_run(data):
        found = defaultdict(list)
        for row, run in zip(data.table(platform).rows, runs, strict=True):
            found[row.application, run].append(row.aux["transfer"])
        return list(found.values())

    published, default = map(sizes_of_each_run, (Devmap(transfer="published"), Devmap()))
    assert sum(len(sizes) for sizes in published if len(set(sizes)) > 1) == telling
    assert default == [[min(sizes)] * len(sizes) for sizes in published]
    with pytest.raises(UserError, match="per_run, published"):
        Devmap(transfer="raw")
