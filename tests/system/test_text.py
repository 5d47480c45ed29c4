import codecs
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.errors import UserError
from zoo.system.text import MIB, decode, defuse, read_text, undefuse

TEXT = "// Bob\u2019s Größe à 5 µs\nkernel void k(global int* a) { a[0] = 1; }\n"
SAVED = {
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "dos end": TEXT.encode() + b"\x1a",
    "padded": TEXT.encode() + bytes(20),
    "false mark": codecs.BOM_UTF8 + TEXT.encode("cp1252"),
    **{
        name: TEXT.encode(name)
        for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    },
}


@pytest.mark.parametrize("form", SAVED)
def test_any_way_of_saving_gives_the_same_text(form):
    assert decode(SAVED[form], "k.cl") == TEXT


@pytest.mark.parametrize("encoding", ["shift_jis", "gbk"])
def test_a_comment_in_another_encoding_leaves_the_code_whole(encoding):
    assert decode("// 行列の積、計算\nint a;\n".encode(encoding), "k.cl").endswith("\nint a;\n")


@given(st.binary(max_size=64))
def test_any_bytes_give_clean_text_or_a_message(data):
    try:
        text = decode(data, "k.cl")
    except UserError as error:
        assert "binary" in str(error)
    else:
        assert not {"\r", "\0"} & set(text)


@pytest.mark.parametrize("encoding", ["ascii", "utf-16-le", "utf-16-be"])
def test_a_text_without_accents_is_read_in_any_encoding(encoding):
    assert decode("int a;\r\nint b;\r\n".encode(encoding), "k.cl") == "int a;\nint b;\n"


def test_an_accent_far_into_a_file_is_seen():
    text = "int a;\n" * 40_000 + "// é\n"
    assert decode(text.encode(), "k.cl") == decode(text.encode("cp1252"), "k.cl") == text


@pytest.mark.parametrize("data", [bytes(64), bytes(range(256)), b"PK\3\4" + bytes(30) + b"xl/"])
def test_a_binary_file_is_refused_with_the_callers_remedy(data):
    with pytest.raises(UserError, match=r"binary file.* Save it as CSV"):
        decode(data, "book.csv", "Save it as CSV.")


@pytest.mark.skipif(not Path("/dev/zero").exists(), reason="needs /dev/zero")
def test_an_endless_file_is_refused_at_the_limit():
    with pytest.raises(UserError, match="the limit is 1 MiB"):
        read_text(Path("/dev/zero"), MIB)


@pytest.mark.parametrize("text", ["=1+1", "-DN=4", "@a", "+1", "'=1", "'tis", "a=b", ""])
def test_a_cell_is_never_a_formula_and_reads_back_the_same(text):
    assert not defuse(text).startswith(tuple("=+-@"))
    assert undefuse(defuse(text)) == text
