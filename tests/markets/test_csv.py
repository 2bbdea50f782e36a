import numpy as np
import pandas as pd
import pytest

import brokerage_gym as bg
from brokerage_gym import Market

BIDS = [12.5, 150, 1234.75, 150, 7]
CLEAN = "lot,bid\na,12.50\nb,150\nc,1234.75\nd,150.00\ne,7\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(tmp_path, content, *arguments, **options):
    path = tmp_path / "bids.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Market.from_csv(path, *arguments, **options)


@pytest.mark.parametrize("column", [None, "bid"])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        EUROPEAN,
        EUROPEAN.replace("1234", "1.234"),
        "sep=;\n" + EUROPEAN,
        CLEAN.replace(",", "\t"),
        EUROPEAN.replace(";", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("lot", "pièce").encode("cp1252"),
        "lot;bid\na;12,50 €\nb;150 €\nc;1\u00a0234,75 €\nd;150 €\ne;7 €\n".encode("cp1252"),
        CLEAN.replace("lot", "лот").encode("cp1251"),
        CLEAN.replace("lot", "品名、番号").encode("shift_jis"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n" + CLEAN.replace("\nc", "\n\n,\nc") + "\n\n",
        "Bids, spring 2020\n\n" + CLEAN,
        "Bids,\n" + CLEAN,
        CLEAN.replace("bid", " BID "),
        CLEAN.replace("a,", "Xbox 360,").replace("b,", "Palm M515,"),
        CLEAN.replace("1234.75", '"$1,234.75"'),
        "bid\n12,5\n150\n1234,75\n150\n7",
        "Spring sale\n\nbid\n12.5\n150\n1234.75\n150\n7",
    ],
)
def test_files_as_people_save_them(tmp_path, content, column):
    assert read(tmp_path, content, column) == Market.from_samples(BIDS)


def test_files_without_a_header(tmp_path):
    assert read(tmp_path, "\n".join(map(str, BIDS))) == Market.from_samples(BIDS)
    assert read(tmp_path, CLEAN.split("\n", 1)[1]) == Market.from_samples(BIDS)
    assert read(tmp_path, "1,20\n2,30\n", "2") == Market.from_samples([20, 30])
    assert read(tmp_path, "1,20\n2,30\n", decimal=",") == Market.from_samples([1.2, 2.3])


@pytest.mark.parametrize("header", ["", "name;bid\n", "Spring sale\nname;bid\n"])
@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_commas_in_every_row_are_not_taken_for_the_delimiter(tmp_path, header, delimiter):
    content = (header + "Smith, J;12,50\nDoe, K;130,25\n" * 600).replace(";", delimiter)
    assert read(tmp_path, content) == Market.from_samples([12.5, 130.25] * 600)


def test_a_header_that_is_a_number(tmp_path):
    assert read(tmp_path, ",0\n0,12\n1,15\n", "0") == Market.from_samples([12, 15])
    assert read(tmp_path, "bidder,2024\nann,12\nbob,15\n", "2024") == Market.from_samples([12, 15])
    assert read(tmp_path, "0\n0.5\n1\n") == Market.from_samples([0, 0.5, 1])


def test_the_decimal_option_settles_doubt(tmp_path):
    assert read(tmp_path, "1 12,5\n2 30,5\n", "2", decimal=",") == Market.from_samples([12.5, 30.5])
    assert read(tmp_path, "1 250\n2 300\n", decimal=",") == Market.from_samples([1250, 2300])
    assert read(tmp_path, 'bid\n"1,234"\n5\n', decimal=".") == Market.from_samples([1234, 5])
    assert read(tmp_path, 'bid\n"1,234"\n5\n', decimal=",") == Market.from_samples([1.234, 5])


@pytest.mark.parametrize(
    ("content", "column", "cause"),
    [
        ("auction,bid\n1,20\n2,30\n", None, "several columns.*auction, bid"),
        ('bid\n5\n"1,234"\n', None, "line 3 has '1,234', which is ambiguous"),
        ("bid\n5\n1,234\n", "bid", "line 3 has '1,234', which is ambiguous"),
        ("lot;bid\na;1.234\nb;5\n", "bid", "line 2 has '1.234', which is ambiguous"),
        ("lot;bid\na;1.5\nb;2,5\n", "bid", "one decimal mark"),
        (CLEAN.replace("1234.75", "1,234.75"), "bid", "line 4 has 3 cell"),
        (CLEAN.replace("1234.75", "withdrawn"), "bid", "line 4 has 'withdrawn'"),
        (CLEAN.replace("1234.75", ""), None, "line 4 has an empty cell"),
        (CLEAN.replace("12.50", "n/a"), "bid", "line 2 has 'n/a'"),
        (CLEAN.replace("12.50", "n/a"), None, "line 2 has 'n/a'"),
        (CLEAN.replace("12.50", ""), None, "line 2"),
        ("bid\npending\n3\n4\n", None, "line 2 has 'pending': is that the header"),
        ('bid\n""\n3\n4\n', None, "line 2 has ''"),
        ('bid\n3\n""\n4\n', None, "line 3 has an empty cell"),
        ("nan\n3\n4\n", None, "line 1 has 'nan'"),
        (CLEAN.replace("7", "1e999"), "bid", "line 4|too large"),
        (CLEAN + "Total,1554.25\n", "bid", "line 7.*summary row"),
        (CLEAN.replace("c,", '"c,'), "bid", "quote"),
        ("bid\n$5\n€6\n", None, "mixes currencies"),
        (CLEAN, "bids", "Did you mean 'bid'"),
        ("name,bid\nann,\nbob,12\n", "2", "line 2 has ''"),
        ("bid\nn/a\nn/a\n12\n13\n", "1", "line 3 has 'n/a'"),
        ("name,bid\nann,\nal,pass\nbob,12\n", None, "line 3 has 'pass'"),
        ("12 USD\n13\n14\n", None, "line 1 has '12 USD'"),
        ("#DIV/0!\n13\n14\n", None, "line 1 has '#DIV/0!'"),
        ("0\n120.5\n130.0\n", None, "valuation or the column's name"),
        ("lot,0\n7,120\n9,130\n", "2", "valuation or the column's name"),
        ("bidder,2024\nann,12\nbob,15\n", None, "valuation or the column's name"),
        ("Auction export\n1,50\n2,75\n3,120\n", None, "several columns.*decimal"),
        ("Gebot\n950 €\n1.250 €\n", None, "line 3 .* ambiguous"),
        ("id bid\n1 250\n2 300\n", None, "several columns.*id, bid"),
        (CLEAN + "Total,25\nCount,2\n", None, "line 7 .* summary row"),
        (CLEAN.replace("b,", "Subtotal,"), None, "line 3 .* summary row"),
        ("id,bid,note\n1,1,250\n2,300\n", "bid", "line 3 has 2 cell"),
        ("bid,Bid\n1,2\n", "bid", "2 columns named"),
        ("1,20\n2,30\n", "bid", "no header"),
        ("", None, "is empty"),
        ("bid\n", "bid", "no numbers"),
        (b"PK\x03\x04\x00\x00\x81\x8d\x00\x08\x00", None, "not a text file"),
    ],
)
def test_doubtful_files_are_refused(tmp_path, content, column, cause):
    with pytest.raises(bg.InputError, match=cause):
        read(tmp_path, content, column)


@pytest.mark.parametrize("column", [None, "bid"])
@pytest.mark.parametrize(
    "layout", ["bid\n{}\n{}\n{}\n", "Sale 2024\nbid\n{}\n{}\n{}\n", "by;bid\na;{}\nb;{}\nc;{}"]
)
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["US $52.99", "US $57.00", "US $1,200.50"], [52.99, 57, 1200.5]),
        (["₹500", "₹1,00,000", "₹750"], [500, 100_000, 750]),
        (["R$ 10,50", "R$ 1.200,00", "R$ 7,25"], [10.5, 1200, 7.25]),
        (["10 USD", "25 USD", "-3 USD"], [10, 25, -3]),
        (["Rs.500", "Rs.20", "Rs.75"], [500, 20, 75]),
        (["CHF 1’200.50", "CHF .5", "CHF 7"], [1200.5, 0.5, 7]),
        (["10 руб.", "1 200 руб.", "7 руб."], [10, 1200, 7]),
        (["-US $5", "US $-6", "US $8"], [-5, -6, 8]),
        (["−5,5 kr", "–6 kr", "+8 kr"], [-5.5, -6, 8]),
    ],
)
def test_units(tmp_path, layout, cells, values, column):
    assert read(tmp_path, layout.format(*cells), column) == Market.from_samples(values)


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("auction,bid\n1,US $12\n2,US $250\n3,US $70\n", "bid"),
        ("12 USD\n250 USD\n70 USD\n", None),
        ("Sale price\n12 USD\n250 USD\n70 USD\n", "sale price"),
        ("lot,bid\nlot 1,12\nlot 2,250\nlot 3,70\n", None),
        ("lot,bid\nA01,12 USD\nA02,250 USD\nA03,70 USD\n", None),
        ("Bids\nlot 1,12\nlot 2,250\nlot 3,70\n", None),
        ("by,bid\nann7,12\nbob,250\ncy82,70\n", None),
        ("day,bid\n2024-05-01,12\n2.5.2024,250\n3 May 2024,70\n", None),
        ("id bid\n1 12\n2 250\n3 70\n", "bid"),
        ("id   bid \n 1    12\n 2   250 \n 3    70\n", "bid"),
        ("R$ 12,00\nR$ 250,00\nR$ 70,00\n", None),
        ("12,00 €\n250,00 €\n70,00 €\n", "1"),
        ("Price 2024\n$12\n$250\n$70\n", None),
        ("1 12\n2 250\n3 70\n", "2"),
        ("name bid\nann 12\nbob 250\nbob 70\n", None),
        ("bid currency\n12 USD\n250 USD\n70 USD\n", "bid"),
        ('name bid\n"Lee, A" 12\nbob 250\ncy 70\n', None),
        ("day bid\n2024-05-01 12,0\n2024-05-02 250,0\n2024-05-03 70,0\n", None),
        ("id bid\n1 12,0\n2 250,0\n3 70,0\n", "2"),
        ("Spring sale\nbid\n12\n250\n70\n", None),
        ('Spring sale\n""\nbid\n12\n250\n70\n', None),
        ("Bids\nPrice\n12\n250\n70\n", None),
        ("Bids, 2024\nSource: eBay\nbid\n12\n250\n70\n", None),
        ("Bids,2024,\n\nlot,by,bid\n1,a,12\n2,b,250\n3,c,70\n", "bid"),
        ("bid,note\n12\n250,late\n70\n", None),
        ("id,bid\n1,12\n,250\n3,70\n", "bid"),
    ],
)
def test_layouts(tmp_path, content, column):
    assert read(tmp_path, content, column) == Market.from_samples([12, 250, 70])


@pytest.mark.parametrize("values", [[12, 250, 70], [0.5, 12.25, 7.0]])
@pytest.mark.parametrize("index", [None, [7, 3, 12], list("abc"), pd.date_range("2024-05-01", periods=3)])
@pytest.mark.parametrize("name", [None, "bid"])
def test_one_column_from_pandas(tmp_path, values, index, name):
    series = pd.Series(values, index, name=name)
    for content in (series.to_csv(), series.to_frame().to_csv(), series.to_csv(sep=";", decimal=",")):
        for column in (None, "2", name or "0"):
            assert read(tmp_path, content, column) == Market.from_samples(values)


@pytest.mark.parametrize(
    ("content", "column", "cause"),
    [
        ("auction,bid\n1,US $52.99\n2,US $57.00\n", None, "several columns.*auction, bid"),
        ("bid,auction\nRs500,1\nRs700,2\n", None, "several columns.*bid, auction"),
        ("auction,bid\n1,USD52\n2,EUR57\n", None, "several columns"),
        ("auction,bid\n1,about 50\n2,ca. 60\n", None, "several columns"),
        ("auction,bid\n1,10-20\n2,30-40\n", None, "several columns"),
        ("auction,bid\n1,n/a\n2,n/a\n3,5 (late)\n", None, "several columns"),
        ("lot,bid\nlot 1,n/a\nlot 2,n/a\n", None, "no column clearly.*lot, bid"),
        ("auction,bid\n1,\n1,\n2,\n", None, "no column clearly.*auction, bid"),
        ("lot,by\nA7,ann\nA9,bob\n", None, "no column clearly"),
        (",name\n0,ann\n1,bob\n", None, "no column clearly"),
        ("bid\n10 USD\n20 EUR\n", None, "line 2 has '10 USD' and line 3 has '20 EUR'.*mixes"),
        ("Sale price\nUSD 10\nEUR 20\n", None, "mixes"),
        ("lot,by,bid\nlot 1,ann\nlot 2,bob,5\n", None, "line 2 has an empty"),
        ("Bids 2024\n\nann 120\nbob 1500\n", None, "line 1 has '2024'"),
        ("bid\n5\n6k\n7\n", "bid", "mixes"),
        ("EUR 10\nUSD 20\nUSD 30\n", None, "line 1 has 'EUR 10'"),
        ("Bid\nabout 12\n13\n14\n", None, "line 2 has 'about 12'"),
        ("bid\n(5)\n(6)\n$7\n", "bid", r"line 2 has '\(5\)'"),
        ("bid\n5-\n6-\n", "bid", "no numbers"),
        ("bid\nRp 1.500\nRp 2.750\n", None, "ambiguous"),
        ("id bid age\n1 20 31\n2 45\n3 25 28\n", "bid", "line 3 has 2 cell"),
        ("bid\n5\nbid\n6\n7\n", "bid", "line 3 has 'bid'"),
        ("5\nbid\n6\n7\n", "bid", "above its name in line 2"),
    ],
)
def test_text_with_numbers_is_not_guessed_at(tmp_path, content, column, cause):
    with pytest.raises(bg.InputError, match=cause):
        read(tmp_path, content, column)


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("id,bid\n1,10\n2,30\n3,50\n,90\n", 5),
        ("id,bid\n1,10\n2,30\n3,50\nMedian,30\n", 5),
        ("id,bid\n1,10\n2,30\n3,50\nKeskiarvo (3),30\n", 5),
        ("id,bid\n1,10\n2,30\n3,50\nMin,10\nMax,50\n", 5),
        ("day,bid\n2024-05-01,10\n2024-05-02,30\nŚrednia,20\n", 4),
        ("by,bid\nann,10\nbob,30\n,20\n", 4),
        ("by;bid\nann;30\nbob;31,5\nYhteensä;61,5\n", 4),
        ("by;bid\nann;10\nbob;20\nSumme;30\n", 4),
        ("bid\n10.1 zł\n30.2 zł\n50.3 zł\n90.6 zł\n", 5),
    ],
)
def test_summary_rows_are_refused(tmp_path, content, line):
    with pytest.raises(bg.InputError, match=f"line {line} looks like a summary row"):
        read(tmp_path, content, "bid")


@pytest.mark.parametrize(
    "values", [[1, 2, 3], [0.1, 0.2, 0.3], [5, 5], [0, 5, 5], [-1, 3, -2, 0], [40, 10, 30]]
)
def test_small_files_are_not_taken_for_sums(tmp_path, values):
    assert read(tmp_path, "\n".join(map(str, ["bid", *values]))) == Market.from_samples(values)


CLOSE_PRICES = np.arange(100_000_001, 100_000_100) / 100


@pytest.mark.parametrize(
    ("values", "low"),
    [(CLOSE_PRICES, None), (CLOSE_PRICES, 0), ([*CLOSE_PRICES, 5], None), ([*CLOSE_PRICES, 2e6], None)],
)
def test_prices_that_would_merge_are_a_question(values, low):
    with pytest.raises(bg.InputError, match=f"low={float(min(values))}"):
        Market.from_samples(values, low)
    assert Market.from_samples(values, min(values)).value_range[0] == min(values)


def test_low_keeps_close_prices_apart():
    assert np.count_nonzero(Market.from_samples(CLOSE_PRICES, low=1e6).atoms) == 99


def test_harmless_merging_is_no_question():
    rng = np.random.default_rng(0)
    for values in (rng.lognormal(4, 0.5, 10**6), rng.uniform(0, 1e7, 10**5).round(2), [0.1 + 0.2, 0.3]):
        market = Market.from_samples(values)
        assert np.count_nonzero(market.atoms) < len(np.unique(values))
        assert market.to_units(market.mean) == pytest.approx(np.mean(values))


def test_masked_values_do_not_count():
    values = np.ma.masked_invalid(np.ma.masked_equal([10, -999, 30, np.nan], -999))
    assert Market.from_samples(values) == Market.from_samples([10, 30])
    with pytest.raises(bg.InputError, match="values must have no masked"):
        Market.discrete(np.ma.masked_equal([0.2, 0.9], 0.9), [0.5, 0.5])
    assert Market.discrete(np.ma.array([0.25]), [1]).mean == 0.25


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("by,Bid\na,20\nb,150\nc,150\nd,290\n", [], ["4 rows from column 'Bid'", "is 150 ", "is 152.5."]),
        ("7,20\n9,150\n8,290\n", ["--column", 2], ["3 rows from column '2'"]),
        ("1000000.01\n1000000.37\n1000000.99\n", ["--low", 1000000.01], ["is 1000000.37 ", "worth 0.98."]),
        ("5\n1234567.89\n2999999\n", [], ["best price is 1234567.89 "]),
    ],
)
def test_the_command_says_what_it_read(cli, tmp_path, content, options, expected):
    (tmp_path / "bids.csv").write_text(content)
    code, out, _ = cli("compare", "--market", "bids.csv", "--agents", "ftm", "--horizon", 9, *options)
    assert code == 0
    assert [text for text in expected if text not in out] == []


def test_missing_and_huge_files(tmp_path):
    with pytest.raises(bg.InputError, match="cannot read"):
        Market.from_csv(tmp_path / "absent.csv")
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(bg.InputError, match="limit of 256 MiB"):
        Market.from_csv(tmp_path / "huge.csv")


@pytest.mark.parametrize("column", [0, 9, -1])
@pytest.mark.parametrize("header", ["price,promo\n", ""])
def test_a_column_number_out_of_range_is_not_sought_among_the_values(tmp_path, header, column):
    with pytest.raises(bg.InputError, match=r"1 to 2|unknown column"):
        read(tmp_path, header + "10.5,0\n12.0,9\n11.5,-1\n13.0,2\n", column)
