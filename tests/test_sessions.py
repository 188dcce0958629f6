"""From tables of events, columns of lists and pairs to a corpus."""

import gzip
import io
import zipfile
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_vectors, small, topics

from fastw2v import FastText, GloVe, Pairs, Sessions
from fastw2v._corpus.sources import Coded, as_source

CSV = "user,item,time\nb,007,10\na,NA,3\nb,é 1,9\na,007,3\n"
EXPECTED = [["é 1", "007"], ["NA", "007"]]
NAMES = {"by": "user", "item": "item", "order": "time"}
ROWS = st.tuples(*(st.none() | st.integers(-3, top) for top in (2, 5, 20)))


@given(st.lists(ROWS, max_size=40), st.booleans(), st.none() | st.integers(0, 5))
def test_sessions_are_those_of_a_plain_grouping(rows, ordered, gap):
    rows, groups, expected = [*rows, (0, 0, 0)], {}, []
    for user, item, time in rows:
        if None not in (user, item, time if ordered else 0):
            groups.setdefault(user, []).append((time if ordered else 0, item))
    for user, events in groups.items():
        events.sort(key=lambda event: event[0])
        for at, (time, item) in enumerate(events):
            if not at or (gap is not None and time - events[at - 1][0] > gap):
                expected.append((user, []))
            expected[-1][1].append(item)
    table = pa.table(dict(zip(NAMES.values(), zip(*rows, strict=True), strict=True)))
    table = pa.Table.from_batches(table.to_batches(7))
    sessions = Sessions(table, "user", "item", *(("time", gap) if ordered else ()))
    assert list(zip(sessions.ids, sessions, strict=True)) == expected


def frame():
    return pd.read_csv(io.StringIO(CSV), dtype={"item": str}, keep_default_na=False)


@pytest.mark.parametrize(
    "table",
    [
        frame,
        lambda: (
            frame().astype({"user": "category", "item": "category"}).assign(junk=[1, "a", [], 2])
        ),
        lambda: frame().set_index("user"),
        lambda: pa.Table.from_pandas(frame()),
        lambda: pl.from_pandas(frame()),
        lambda: pl.from_pandas(frame()).cast({"item": pl.Categorical}),
        lambda: io.BytesIO(frame().to_parquet()),
        lambda: io.StringIO(frame().to_json(orient="records", lines=True)),
        lambda: io.StringIO(CSV),
    ],
)
def test_every_kind_of_table(table):
    assert list(Sessions(table(), **NAMES)) == EXPECTED


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CSV.replace("\n", "\r\n"),
        "sep=;\n" + CSV.replace(",", ";"),
        "Events, as exported\n\n" + CSV + ",,\n\n",
        CSV.replace(",", "\t").replace("\n", "\r"),
        CSV.replace(",", ", ").rstrip(),
        CSV.replace("user,item,time\n", "USER,Item,time\n  \n"),
        "\n".join('"' + line.replace(",", '","') + '"' for line in CSV.splitlines()),
        "\n".join(
            line + ',"two\nlines"' if n else line + ",note"
            for n, line in enumerate(CSV.splitlines())
        ),
    ],
)
def test_csv_as_people_save_it(write, saved):
    assert list(Sessions(write(saved, "events.csv"), **NAMES)) == EXPECTED


def test_several_files(tmp_path, write):
    header, *rows = CSV.splitlines(True)
    (tmp_path / "day=2").mkdir()
    paths = [write(gzip.compress((header + rows[0]).encode()), "a.csv.gz"), write(header, "b.csv")]
    paths.append(write(header + "".join(rows[1:]), "day=2/c.csv"))
    write("", "_SUCCESS"), write(b"\xff", ".a.crc")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path in paths:
            archive.write(path, path.name)
    for source in paths, tmp_path, str(tmp_path / "**" / "*.csv*"), packed:
        assert list(Sessions(source, **NAMES)) == EXPECTED


@pytest.mark.parametrize(
    "gap", [1800, "30min", "0.5 h", timedelta(minutes=30), np.timedelta64(30, "m")]
)
@pytest.mark.parametrize("zone", ["", "Z", "+01:00"])
def test_a_pause_starts_a_new_session(write, gap, zone):
    times = ["2024-01-01 10:00:00", "2024-01-01T10:30:00", "2024-01-01 11:00:00.5"]
    path = write("user,item,time\n" + "".join(f"1,{n},{t}{zone}\n" for n, t in enumerate(times)))
    typed = pd.read_csv(path, dtype=str).assign(
        time=lambda t: pd.to_datetime(t.time, format="ISO8601")
    )
    for source in path, typed:
        assert list(Sessions(source, gap=gap, **NAMES)) == [["0", "1"], ["2"]]


def test_several_columns_may_tell_sessions_apart():
    sessions = Sessions(frame(), ["user", "time"], "item")
    assert list(sessions) == [["007"], ["NA", "007"], ["é 1"]] and len(sessions) == 3
    assert sessions.ids.tolist() == [["b", 10], ["a", 3], ["b", 9]]


@pytest.mark.parametrize(
    ("content", "changes", "message"),
    [
        (CSV, {"item": "sku"}, "no column 'sku'. Its columns are 'user', 'item', 'time'"),
        (CSV.replace("time", "item"), {"order": None}, "several columns"),
        (CSV + "a,1\n", {}, "Expected 3 columns"),
        (CSV + 'a,1,"2\nb,3,4\n', {}, "quote"),
        (CSV + "a,1,soon\n", {}, "soon"),
        ("user,item,time\na,1,01/02/2024\n", {}, "01/02/2024"),
        (CSV, {"gap": "1h"}, "plain numbers"),
        (CSV, {"gap": 1, "order": None}, "order="),
        ("user,item,time\n", {}, "0 rows have all of"),
        ("", {}, "0 rows have all of"),
    ],
)
def test_mistakes(write, content, changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Sessions(write(content), **NAMES | changes)


@pytest.mark.parametrize("numbers", [False, True])
def test_columns_train_as_lists_do(numbers):
    sentences = [[hash_of(w) if numbers else w for w in words] for words in topics()]
    events = pd.Series(sentences, name="item").explode().infer_objects().reset_index()
    expected, arrow = (
        small(sentences, epochs=2).wv,
        pa.array([[None, *sentences[0]], *sentences[1:]]),
    )
    columns = [arrow, pa.chunked_array([arrow[:9], arrow[9:]]), pl.Series(sentences)]
    columns += [
        pd.Series(sentences, dtype=pd.ArrowDtype(arrow.type)),
        Sessions(events, "index", "item"),
    ]
    assert all(isinstance(as_source(column), Coded) for column in columns)
    assert as_source(pd.Series(sentences)).is_replayable()
    for column in [*columns, pd.Series(sentences)]:
        assert_same_vectors(found := small(column, epochs=2).wv, expected)
        assert type(found.index_to_key[0]) is type(sentences[0][0])


def hash_of(word):
    return int.from_bytes(word.encode(), "big")


@pytest.mark.parametrize("settings", [{}, {"sg": 1, "window": 9}, {"cls": FastText, "max_n": 0}])
def test_an_input_predicts_only_its_own_outputs(settings):
    inputs = [f"{n}" for n in range(20)] * 30
    model = small(Pairs(inputs, [f"{(int(n) + 1) % 20}" for n in inputs]), epochs=40, **settings)
    assert model.recommend([[n] for n in inputs[:19]], 1)[0].ravel().tolist() == inputs[1:20]


def test_weights_set_how_often_a_pair_trains():
    pairs = Pairs(np.zeros(400, int), pd.Series([1, 2, 3, 4] * 100), [6, 3, 1, 0] * 100)
    model = small(pairs, softmax=True, epochs=60)
    chances = dict(model.predict_output_word([0]))
    assert [chances[key] for key in (1, 2, 3)] == pytest.approx([0.6, 0.3, 0.1], abs=0.04)
    assert 4 not in model.wv and all(type(key) is int for key in model.wv.index_to_key)


def test_pairs_with_gaps_and_mistakes(caplog):
    assert list(Pairs(["a", None, "b", "c"], [1, 2, np.nan, 3], [1, 1, 1, None])) == [["a", 1]]
    assert "3 missing" in caplog.text
    for arguments, message in [
        (([1], [1, 2]), "1 inputs, but 2 outputs"),
        (([1], [2], [-1]), "-1"),
        (([1], [2], [1, 1]), "as many weights"),
        (("ab", "cd"), "string"),
        (([[1]], [2]), "one key"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            Pairs(*arguments)
    for settings in {"cls": GloVe}, {"concat": True}:
        with pytest.raises(ValueError, match="Pairs"):
            small(Pairs([1], [2]), **settings)
