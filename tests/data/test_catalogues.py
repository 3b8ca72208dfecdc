"""One table with units, vectors, text and photos."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bench
from tests.data.samples import CLASSES, IDS, WORDS, A, B, N, assert_reads, frame, new_rows, refusal, stored

PRICES = np.arange(N) * 97.5 - 100
SHADES = 5 * np.arange(N)


@pytest.mark.parametrize("encode", [None, "auto"])
@pytest.mark.parametrize(
    "spelt",
    [
        "${:.2f}".format,
        "{:.1f}%".format,
        "{:.1f} mm".format,
        "{:g}kg".format,
        "EUR {:,.2f}".format,
        "{:.1f} mmol/L".format,
        "{:.1f} sq ft".format,
        "{:g}公斤".format,
        "PLN {:.2f}".format,
        "${:.2f}/mo".format,
        "{:.4e} m".format,
        lambda value: f"{value:,.2f} €".translate(str.maketrans(".,", ",.")),
        lambda value: f"(${-value:,.2f})" if value < 0 else f"${value:,.2f}",
    ],
    ids=range(13),
)
def test_numbers_with_one_unit_are_numbers(folder, spelt, encode):
    table = pd.DataFrame({"price": map(spelt, PRICES), "a": A[:, 0]})
    data = bench.load(folder({"items.csv": table}), encode=encode)
    assert_reads(data.train, [np.column_stack([PRICES, A[:, 0]])], None)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["5 kg", "300 g"], "another unit"),
        (["$5", "€7"], "another unit"),
        (["$1,234", "$5"], "--decimal"),
        (["5%", "5%", "ask"], "text 'ask'"),
    ],
)
def test_mixed_units_and_doubtful_amounts_are_refused_by_column(cells, cause):
    message = refusal(frame(A, "a").assign(size=np.resize(cells, N)), encode="auto")
    assert cause in message and "column 'size'" in message


def test_new_rows_and_test_rows_must_have_the_fitted_unit(folder):
    kilos, grams, plain = (frame(A, "a").assign(mass=[f"{m}{u}" for m in SHADES]) for u in (" kg", " g", ""))
    fitted = bench.load(kilos)
    for same in (kilos[:1], plain[:1]):
        np.testing.assert_array_equal(new_rows(same, fitted).views[0], fitted.train.views[0][:1])
    with pytest.raises(bench.InputError, match="'Mass' is in 'g', but the fitted rows are in 'kg'"):
        new_rows(grams[:1].rename(columns={"mass": "Mass"}), fitted)
    with pytest.raises(bench.InputError, match="the fitted rows are plain numbers"):
        new_rows(grams, bench.load(plain))
    assert "'mass' is in 'g'" in refusal(folder({"train/a.csv": kilos, "test/a.csv": grams}))


@pytest.mark.parametrize("spelt", ["{:.1f}/5", "{:.1f} out of 5 stars", "2024-03-{:02}"])
def test_amounts_that_are_encoded_as_text_are_pointed_out_unless_the_column_is_named(spelt):
    table = frame(A, "a").assign(score=[spelt.format(1 + row % 15) for row in range(N)])
    assert "'score' looks like amounts" in bench.load(table, encode="auto").warnings[0]
    assert not bench.load(table, encode="score").warnings


def test_a_first_column_of_prose_without_spaces_holds_no_ids():
    table = pd.DataFrame(
        {"about": [f"甘くて赤い果物です{chr(0x4E00 + row)}" for row in range(N)], "a": A[:, 0]}
    )
    data = bench.load(table, encode="auto")
    assert data.train.ids is None and "about:果物" in data.view_facts[0].columns


def test_a_vector_as_text_may_have_gaps():
    table = pd.DataFrame({"e": [str([np.nan, *row]) for row in B.tolist()]})
    np.testing.assert_array_equal(stored(bench.load(table, fill="median").train.views[0])[:, 1:], B)


def test_a_first_row_of_sums_is_refused():
    assert "row 1 is a summary" in refusal(frame(np.vstack([A.sum(axis=0), A]), "a", ["All", *IDS]))


def test_codes_are_not_quantities_and_a_quantity_can_be_a_category_or_a_class():
    table = frame(A, "a").assign(seat=np.resize(["12A", "3B"], N), dose=np.resize(["5 mg", "10 mg"], N))
    columns = bench.load(table, encode="auto,dose").view_facts[0].columns
    assert columns[4:] == ["seat=3B", "seat=12A", "dose=5 mg", "dose=10 mg"]
    assert bench.load(table, labels="dose", drop="seat").class_names == ["5 mg", "10 mg"]


@pytest.mark.parametrize(
    "spelt",
    [
        lambda row: str(row.tolist()),
        lambda row: np.array2string(row, max_line_width=30),
        lambda row: np.array2string(row, max_line_width=999),
        lambda row: str(list(row)),
        lambda row: str(tuple(row.tolist())),
        lambda row: ";".join(map(str, row)),
        lambda row: " ".join(map(str, row)),
        lambda row: "|".join(map(str, row)),
        repr,
    ],
    ids=range(9),
)
def test_vectors_as_text_are_spread_as_from_parquet(tmp_path, spelt):
    table = pd.DataFrame({"id": IDS, "price": PRICES, "embedding": list(B)})
    table.to_parquet(tmp_path / "items.parquet")
    table.assign(embedding=list(map(spelt, B))).to_csv(tmp_path / "items.csv", index=False)
    data = bench.load(tmp_path / "items.csv", encode="auto")
    assert_reads(data.train, [np.column_stack([PRICES, B])], None, IDS)
    assert data.digest == bench.load(tmp_path / "items.parquet").digest


@pytest.mark.parametrize("cell", ["[0.1, 0.2]", "[0.1 0.2 0.3 ... 0.5 0.6 0.7]"])
def test_a_short_or_shortened_vector_is_refused_with_its_row(cell):
    table = frame(A, "a").assign(e=[*map(str, B[:-1].tolist()), cell])
    assert "row 30, column 'e'" in refusal(table, encode="auto")
    assert_reads(bench.load(table, drop="e").train, [A], None)


@pytest.mark.parametrize("name", ["Total", "TOTAL:", "Average", "Yhteensä", ""])
def test_a_row_of_totals_is_refused_without_ids_too(folder, name):
    table = frame(A, "a").assign(label=WORDS)
    table.loc[N] = [*(A.mean(axis=0) if name == "Average" else A.sum(axis=0).round(4)), name]
    assert "row 32" in refusal(folder({"a.csv": table}))


@pytest.mark.slow
def test_a_late_gap_does_not_change_how_a_long_tables_numbers_are_read(folder):
    """pandas types so wide a table 256 rows at a time."""
    values = 1 + np.random.default_rng(0).integers(1000, size=(300, 2100)) / 1000
    values[0, 1] = 0.5
    rows = [[f"{value:.3f}".replace(".", ",") for value in row] for row in values]
    rows[-2][5:7] = "NA", "n/a"
    data = bench.load(folder({"a.csv": "\n".join(map(";".join, rows))}), fill="median")
    values[-2, 5:7] = np.nan
    np.testing.assert_allclose(stored(data.train.views[0]), values)


def test_a_column_that_gives_no_features_is_named():
    table = frame(A, "a").assign(size=[f"~{value}" for value in PRICES], kind=WORDS)
    amounts, idle = bench.load(table, encode="auto").warnings
    assert "'size' looks like amounts" in amounts and "column 'size' gives no features in 100%" in idle


def test_a_first_column_of_prose_is_text_and_not_the_ids():
    table = pd.DataFrame(
        {"about": [f"a {word} in size {row}x" for row, word in enumerate(WORDS)], "a": A[:, 0]}
    )
    assert "about:bee" in bench.load(table, encode="auto").view_facts[0].columns


@pytest.fixture
def shop(folder, tmp_path, monkeypatch):
    """Photos of one grey each, in another order than the table's, which pixels stand in for a network on."""
    monkeypatch.setattr("bench.data.images.views.DEFAULT_BACKBONES", ("pixels",))
    (tmp_path / "photos").mkdir()
    for name, shade in zip(IDS, SHADES):
        Image.new("L", (8, 8), int(shade)).save(tmp_path / "photos" / f"{name}.png")

    def stock(spelling="photos/{}.png", **files):
        table = frame(A, "a", IDS).assign(image=list(map(spelling.format, IDS)))
        return folder({"items.csv": table if spelling else table.drop(columns="image")} | files)

    return stock


def shades(split):
    return stored(split.views[-1])[:, 0].tolist()


@pytest.mark.parametrize("spelling", ["photos/{}.png", ".\\photos\\{}.png", "{}.png", ""])
def test_a_table_and_its_photos_are_a_view_each(shop, spelling):
    path = shop(spelling)
    for data in [bench.load(path, encode="auto"), *([bench.load(path / "items.csv")] if spelling else [])]:
        assert [view.width for view in data.train.views] == [4, 3072]
        assert (data.train.ids, shades(data.train)) == (IDS, list(SHADES))
        assert data.train.images[3].getpixel((0, 0))[0] == SHADES[3]
        assert shades(new_rows(path, data)) == list(SHADES)


def test_a_row_without_a_photo_lacks_that_view(shop):
    path = shop()
    (path / "photos" / f"{IDS[2]}.png").unlink()
    (path / "items.csv").write_text((path / "items.csv").read_text().replace(f"photos/{IDS[1]}.png", ""))
    assert "--skip-unreadable" in refusal(path / "items.csv")
    split = bench.load(path / "items.csv", skip_unreadable=True).train
    assert split.present[:4].tolist() == [[True, True], [True, False], [True, False], [True, True]]
    assert (shades(split)[3:], split.images[1]) == (list(SHADES[3:]), None)


def test_addresses_of_photos_are_never_fetched(shop):
    with mock.patch("socket.socket", side_effect=AssertionError):
        data = bench.load(shop("https://example.invalid/{}.png") / "items.csv", encode="auto")
    assert list(data.views) == ["items"] and "left out column 'image'" in data.warnings[0]


@pytest.mark.parametrize(
    "view", ['file = "photos"', 'key = "image"', 'columns = ["image"], backbone = "pixels"']
)
def test_a_card_mixes_its_path_with_a_views_own_file_or_photos(shop, view):
    card = f"""path = "items.csv"
        views = [{{ name = "sizes", columns = ["a*"] }}, {{ name = "b", file = "b.csv" }},
            {{ name = "look", {view} }}]"""
    path = shop(**{"b.csv": frame(B, "b", IDS)[::-1], "mine.toml": card}) / "mine.toml"
    data = bench.load(path)
    assert list(data.views) == ["sizes", "b", "look"]
    np.testing.assert_array_equal(stored(data.views["b"]), B)
    assert shades(data.train) == shades(new_rows(path, data)) == list(SHADES)


def test_damaged_photos_of_a_folder_are_skipped_on_request_and_listed(shop, caplog):
    path = (
        shop(**{"photos/metadata.csv": pd.DataFrame({"file": IDS, "kind": WORDS, "size": SHADES})}) / "photos"
    )
    (path / f"{IDS[0]}.png").write_text("cut off")
    assert "--skip-unreadable" in refusal(path)
    data = bench.load(path, skip_unreadable=True, labels="kind")
    assert shades(data.train) == data.train.annotations["size"].tolist()
    assert data.train.labels.tolist() == CLASSES[np.array(shades(data.train), int) // 5].tolist()
    assert len(data.train) == N - 1 and IDS[0] in caplog.text and IDS[0] not in data.warnings[0]


def test_a_sentence_encoder_makes_a_view_of_each_column_of_free_text(monkeypatch):
    def lengths(splits, backbones, device):
        return [
            {name: np.array([[len(text)] for text in texts], float) for name in backbones} for texts in splits
        ]

    monkeypatch.setattr("bench.data.images.extraction.extract", lengths)
    texts = ["", *(f"a {'very ' * row}big chair" for row in range(1, N))]
    table = frame(A, "a", IDS).assign(about=texts, site=WORDS)
    data = bench.load({"items": table}, views="items,minilm", encode="site")
    assert [(name, view.width) for name, view in data.views.items()] == [("items", 7), ("about.minilm", 1)]
    assert shades(data.train) == list(map(len, texts)) and not data.train.present[0, 1]
    assert shades(new_rows(table[4:6], data)) == list(map(len, texts[4:6]))
