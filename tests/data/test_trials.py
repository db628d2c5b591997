import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkver import SpkverError
from spkver.data import trial_fields, trials
from spkver.data.trials import join_scores, read_scores, read_trials, write_scores, write_trials


@pytest.fixture
def file(tmp_path):
    def write(content, name="list"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        "m x target\nm é nontarget\n",
        "\ufeffm x target\r\nm é nontarget",
        "m x target\rm é nontarget\r",
        "\n# a comment\n#another\n  m \t x   TARGET \n\nm\té\tNontarget\n\n",
        "m,x,target\nm, é, nontarget\n,,\n",
        '"m";"x";"tgt"\n"m";"é";"imp"\n',
        "m x 1\nm é 0\n",
        "1 m x\n0 m é\n",
        "My trials, 2020\n\nLabel,Model ID,Test\ntarget,m,x\nnontarget,m,é\n",
        "modelid\tsegmentid\ttargettype\nm\tx.flac\ttarget\nm\té.sph\tnontarget\n",
    ],
)
def test_every_spelling_of_a_key_reads_the_same(file, text):
    rows = read_trials(file(text)).select("model", "test", "target").rows()
    assert rows == [("m", "x", True), ("m", "é", False)]


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("10 f abc.sph:B\n", None),
        ("10 m data/phonecall/abc.sph:B\n", None),
        ("10 m abc B\n", None),
        ("modelid\tsegmentid\tside\n10\tabc.sph\tb\n", None),
        ("model_id,segment_id,channel,trial_type,c1\n10,abc,b,target,Y\n", True),
        ("10,abc,B,nontarget,Y,N,N,N,N,Y,N,N,N,N\n", False),
    ],
)
def test_a_nist_side_becomes_part_of_the_test_id(file, text, target):
    assert read_trials(file(text)).row(0)[:3] == ("10", "abc:b", target)


@pytest.mark.parametrize(
    ("text", "test"),
    [
        ("7 x -0.5\n", "x"),
        ("7 x -0,5\n", "x"),
        ("7;x;-5e-1\n", "x"),
        ("-0.5 7 x\n", "x"),
        ("7 12 -0.5\n", "12"),
        ("-0.5 7 12\n", "12"),
        ("7 x -0.5 target\n", "x"),
        ("modelid\tsegmentid\tside\tLLR\n7\tx.sph\ta\t-0.5\n", "x:a"),
        ("core core m 7 x a f -0.5\n", "x:a"),
        ("short2 n short3 m 7 x A f -0.5\n", "x:a"),
    ],
)
def test_every_form_of_scores_reads_the_same(file, text, test):
    assert read_scores(file(text)).row(0)[:3] == ("7", test, -0.5)


def test_numeric_ids_with_labels_that_could_be_either_column_are_refused(file):
    assert read_trials(file("1 1 1\n1 2 0\n2 3 1\n"))["model"].to_list() == ["1", "1", "2"]
    assert read_trials(file("1 5 1\n0 5 0\n0 5 7\n"))["model"].to_list() == ["5", "5", "5"]
    with pytest.raises(SpkverError, match="first or the last"):
        read_trials(file("1 5 0\n0 6 1\n"))


def test_the_voxceleb_sample(shared):
    path = shared / "formats/trials/voxceleb1_first400.txt"
    lines = [line.split() for line in path.read_text().splitlines()]
    expected = [(a, b, label == "1", n) for n, (label, a, b) in enumerate(lines, 1)]
    assert read_trials(path).rows() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no trials"),
        ("model test label\n", "no trials"),
        ("a b target\n\na c maybe\n", "list:3: 'maybe'"),
        ("a b target\na c target\na d\n", "list:3: expected the 3 fields"),
        ("a b target\na c target  more\n", "list:2: expected the 3 fields"),
        ("one\n", "list:1: cannot read"),
        ("a b target\n".encode("utf-16"), "UTF-8"),
        (b"a b target\n" * 5000 + b"\xe9 b target\n", "UTF-8"),
        ("x" * 100_000, "not a table"),
    ],
    ids=range(9),
)
def test_a_bad_list_names_the_line_and_the_cause(file, content, message):
    with pytest.raises(SpkverError, match=message):
        read_trials(file(content))


def test_line_numbers_hold_across_blocks(file, monkeypatch):
    monkeypatch.setattr(trial_fields, "BLOCK_BYTES", 40)
    lines = ["" if n % 7 in (0, 1) else f"m{' ' * (1 + n % 5 // 4)}t{n}" for n in range(1, 100)]
    frame = read_trials(file("\n".join(lines)))
    assert frame["test"].to_list() == [line.split()[1] for line in lines if line]
    assert frame["test"].to_list() == [f"t{n}" for n in frame["line"]]


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=20), st.randoms(), st.booleans())
def test_written_scores_join_their_key_exactly(tmp_path_factory, values, random, compact):
    folder = tmp_path_factory.mktemp("join")
    rows = [(f"#m/{n % 3}", f't"{n // 3},', n % 2 == 0, value) for n, value in enumerate(values)]
    schema = ["model", "test", "target", "score"]
    write_trials(folder / "key", pl.DataFrame(rows, schema, orient="row"))
    shuffled = random.sample(rows, len(rows))
    write_scores(folder / "scores", pl.DataFrame(shuffled, schema, orient="row"))
    scores = read_scores(folder / "scores", compact=compact)
    assert join_scores(scores, read_trials(folder / "key")).select(schema).rows() == rows


def test_codes_too_large_to_carry_their_rows_still_sort():
    codes, rows = trials._sort(np.array([1 << 62, 5, 1 << 61]))
    assert (codes.tolist(), rows.tolist()) == ([5, 1 << 61, 1 << 62], [1, 2, 0])


def test_one_error_names_every_mismatch(file):
    key = read_trials(file("a w target\na x target\na y target\na y nontarget\n", "key"))
    scores = read_scores(file("a x 1\na x 1\na y nan\nb z 2\n", "scores"))
    with pytest.raises(SpkverError) as error:
        join_scores(scores, key)
    for kind, place in [
        ("NaN-scored", "scores:3: a y"),
        ("contradictory", r"key:4: a y \(also on line 3"),
        ("duplicate", "scores:2: a x"),
        ("missing", "key:1: a w"),
        ("extra", "scores:4: b z"),
    ]:
        error.match(f"1 {kind} trial.*\n  {place}")


def test_a_trial_repeated_in_both_files_is_still_refused(file):
    key, scores = file("a x target\n" * 2, "key"), file("a x 1\n" * 2, "scores")
    with pytest.raises(SpkverError, match="duplicate"):
        join_scores(read_scores(scores), read_trials(key))


def test_extra_scores_may_be_allowed(file):
    key, scores = file("a y target\n", "key"), file("a x 1\na y 2\na z 3\n", "scores")
    joined = join_scores(read_scores(scores), read_trials(key), allow_extra=True)
    assert joined["score"].to_list() == [2]


@pytest.mark.parametrize(
    "text",
    [
        "sep=|\r\nm|x|0.5\r\nm|y|-2\r\n",
        '"model"\t"test"\t"score"\n"1"\t"m"\t"x"\t0.5\n"2"\t"m"\t"y"\t-2\n',
        '"V1" "V2" "V3"\n"4" "m" "x" 0.5\n"9" "m" "y" -2\n',
        '"1" "m" "x" 0.5\n"2" "m" "y" -2\n',
        'model test score\n"a" "m" "x" 0.5\n"b" "m" "y" -2\n',
        '"";"V1";"V2";"V3"\n"1";"m";"x";0,5\n"2";"m";"y";-2\n',
        ",0,1,2\n0,m,x,0.5\n1,m,y,-2\n",
        "0,1,2\nm,x,0.5\nm,y,-2\n",
        "Column1\tColumn2\tColumn3\nm\tx\t5E-01\nm\ty\t\u22122\n",
        "My scores,,,\n,,,\n,speaker,file,score\n,m,x,0.5\n,m,y,-2\n",
        "model,test,score,,\nm,x,0.5,,\nm,y,-2,,\n",
        "m,x,0.5,,,\nm,y,-2\n",
        "m x 1.0 0.5\nm y 0.0 -2\n",
        "1 m x 0.5\n1 m y -2\n",
        "m x 0.5 target 1 2.5\nm y -2 nontarget 3 4\n",
        "m x - target 0.5\nm y A07 spoof -2\n",
    ],
)
def test_scores_read_the_same_as_r_pandas_spreadsheets_and_toolkits_save_them(file, text):
    rows = read_scores(file(text)).select("model", "test", "score").rows()
    assert rows == [("m", "x", 0.5), ("m", "y", -2)]


@pytest.mark.parametrize(
    "text",
    [
        "m x 1.000000000000000000e+00\nm y 0.000000000000000000e+00\n",
        "m;x;1,0\nm;y;0,0\n",
        '"","V1","V2","V3"\n"1","m","x",TRUE\n"2","m","y",FALSE\n',
        '"V1" "V2" "V3"\n"1" 1 "m" "x"\n"2" 0 "m" "y"\n',
        "utt1 utt2 label\nm x yes\nm y no\n",
        "m x target Y N\nm y nontarget N N\n",
    ],
)
def test_keys_read_the_same_as_r_numpy_and_spreadsheets_save_them(file, text):
    rows = read_trials(file(text)).select("model", "test", "target").rows()
    assert rows == [("m", "x", True), ("m", "y", False)]


@pytest.mark.parametrize("text", ["x1 x2\nx1 x3\n", "0 1\n0 2\n", "v1 x2\nbob x3\n"])
def test_ids_that_look_like_numbered_headings_are_kept(file, text):
    assert read_trials(file(text)).height == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m x 1 0\nm y 0 1\n", "the score or the label"),
        ("m x 0.5 0.7\nm y 0.1 1\nm z 0.2 0.3\n", "cannot read"),
        ("m x 0.5 1\nm y 0.1 0\nm z 0.2 0.3\n", "list:3: '0.3' should be a label"),
        ("m x 0.5\nm y 1,234\n", "list:2: '1,234'"),
        ('"m" "x" 0.5\n"m" "y" NA\n', "list:2: 'NA'"),
        ("test,speaker,score\nx,m,0.5\ny,m,1\n", "list:1"),
    ],
)
def test_scores_that_could_be_misread_are_refused(file, text, message):
    with pytest.raises(SpkverError, match=message):
        read_scores(file(text))


def test_a_spoof_is_no_label_for_a_recipes_list(file):
    with pytest.raises(SpkverError, match="list:2: 'spoof'"):
        read_trials(file("m x bonafide target\nm y A07 spoof\n"))
