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
        (",0\n0,120\n1,130\n", "2", "valuation or the column's name"),
        ("bidder,2024\nann,12\nbob,15\n", None, "valuation or the column's name"),
        ("Auction export\n1,50\n2,75\n3,120\n", None, "several columns.*decimal"),
        ("Gebot\n950 €\n1.250 €\n", None, "line 3 .* ambiguous"),
        ("id bid\n1 250\n2 300\n", None, "one number or two columns"),
        (CLEAN + "Total,25\nCount,2\n", None, "line 7 .* summary row"),
        (CLEAN.replace("b,", "Subtotal,"), None, "line 3 .* summary row"),
        ("id,bid,note\n1,1,250\n2,300\n", "bid", "unquoted delimiter"),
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


def test_missing_and_huge_files(tmp_path):
    with pytest.raises(bg.InputError, match="cannot read"):
        Market.from_csv(tmp_path / "absent.csv")
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(bg.InputError, match="limit of 256 MiB"):
        Market.from_csv(tmp_path / "huge.csv")
