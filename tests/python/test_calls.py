import json
import pickle
from pathlib import Path

import pytest
from conftest import CLANG, CUDA, REPO, ZIG, script

import asmcaps
from asmcaps.tensile import asm_caps

MOV64 = "v_mov_b64 v[0:1], 0"
MISLEADING = "v_dot4_i32_i8 v0, v1, v2, v3"
UNAWAITED = "global_load_dword v1, v[2:3], off\nv_add_f32 v0, v1, v1\n"
WAVE_SUM = REPO / "examples/kernels/wave_sum.s.j2"


def counting_clang():
    """A clang that notes each run on some code, and a function that counts them."""
    log = Path("runs").absolute()
    clang = script("clang", f'case "$*" in *-mcpu=*) echo >>{log};; esac; exec {CLANG} "$@"')
    return clang, lambda: len(log.read_text())


def test_a_query_holds_only_if_it_holds_on_every_target():
    assert asmcaps.query("dpp.row_share", "gfx1030") is True
    assert asmcaps.query("dpp.row_share", ["gfx1030", "mi300x"]) is False
    assert asmcaps.query("wave == 64", "gfx1030", flags={"wave": 64}) is True


def test_the_environment_gives_targets_but_never_in_place_of_an_empty_list(monkeypatch):
    monkeypatch.setenv("GPU_TARGETS", "gfx1030")
    assert asmcaps.query("dpp.row_share")
    for nothing in ([], ""):
        with pytest.raises(asmcaps.Error, match="names no target"):
            asmcaps.query("dpp.row_share", nothing)


def test_evaluate_gives_values_variants_and_reasons():
    limit, dot, share = asmcaps.evaluate(
        ["waitcnt.lgkmcnt_max", "op.dot4_i32_i8", "dpp.row_share"], "gfx942,gfx1100"
    )
    assert [answer.value for answer in limit.answers] == [15, 63]
    assert [answer.variant for answer in dot.answers] == ["dot", "mixed_sign"]
    assert dot and not share and share.qualifying == ["gfx1100"]
    assert "not a valid operand" in share.answers[0].reasons[0]
    assert asmcaps.evaluate("waitcnt.vmcnt_max", "gfx942,gfx1100").value == 63
    with pytest.raises(asmcaps.Error, match="differs"):
        _ = limit.value


@pytest.mark.parametrize(
    ("expression", "target", "options", "cause"),
    [
        ("dpp.row_shar", "gfx1030", {}, "did you mean `dpp.row_share`"),
        ("dpp.row_share", "gfx999", {}, "unknown target"),
        ("dpp.row_share", "gfx1201", {"toolchain": "clang-16"}, "does not know the target"),
        ("dpp.row_share", "gfx1030", {"toolchain": "/no/clang"}, "does not exist"),
        ("dpp.row_share", "gfx1030", {"jobs": 0}, "invalid value '0'"),
        ("dpp.row_share", "sm_90", {}, "appl"),
        ("dot.dot4_i32_i8", "gfx1100", {"toolchain": CLANG}, "misleading"),
        ("--help", "gfx1100", {}, "help"),
    ],
)
def test_could_not_tell_is_an_error(expression, target, options, cause):
    for call in (asmcaps.query, asmcaps.evaluate, asmcaps.archs):
        with pytest.raises(asmcaps.Error, match=cause) as caught:
            call(expression, target, **options)
        assert type(caught.value) is asmcaps.Error


def test_a_tool_that_crashes_is_an_error_in_every_call():
    clang = script(
        "clang", "case $1 in --version) echo clang version 22.1.0;; *) kill -9 $$;; esac"
    )
    for call, question in [
        (asmcaps.query, "dpp.row_share"),
        (asmcaps.check, "s_nop 0"),
        (asmcaps.verify, "s_nop 0"),
        (asmcaps.generate, "s_nop 0"),
    ]:
        with pytest.raises(asmcaps.Error, match="signal 9"):
            call(question, "gfx942", toolchain=clang)
    with pytest.raises(asmcaps.Error, match="signal 9"):
        asmcaps.probe("gfx942", only="dpp", toolchain=clang)
    with pytest.raises(asmcaps.Error, match="signal 9"):
        asm_caps([(9, 4, 2)], toolchain=clang)


def test_a_mistyped_keyword_is_refused():
    with pytest.raises(TypeError, match="toolchains"):
        asmcaps.query("dpp.row_share", "gfx942", toolchains=CLANG)


def test_many_expressions_share_runs_and_get_their_own_answers():
    row = asmcaps.probe("gfx942", only=["valu", "dpp"], toolchain=CLANG)["gfx942"]
    pairs = [(one, other) for one in row.results for other in list(row.results)[:30]]
    clang, runs = counting_clang()
    expressions = (f"{one} and not {other}" for one, other in pairs)
    answers = asmcaps.query(expressions, "gfx942", toolchain=clang)
    assert len(answers) > 1000 and runs() <= 2
    assert answers == [bool(row[one] and not row[other]) for one, other in pairs]


def test_each_of_many_expressions_is_answered_as_it_is_alone():
    expressions = ["v_nop", "hip.kernel", "wave", "ptx.cp_async.ca or dpp.row_share", "v_mov_b64"]
    options = {"targets": "gfx942*,gfx1030*,sm_80*", "toolchain": [CLANG, CUDA]}
    alone = [asmcaps.evaluate(expression, **options) for expression in expressions]
    assert asmcaps.evaluate(expressions, cache=False, **options) == alone


def test_many_snippets_share_runs():
    clang, runs = counting_clang()
    snippets = [f"v_mov_b32 v{number}, {number}" for number in range(2000)]
    checked = asmcaps.check(snippets, "gfx942", toolchain=clang)
    assert [bool(one) for one in checked] == [number < 256 for number in range(2000)]
    assert runs() < 10


def test_one_question_with_no_answer_spoils_no_other():
    with pytest.raises(asmcaps.Error, match="v_nopp") as caught:
        asmcaps.query(["v_nop", "v_nopp", "dpp.row_share", "1 +"], "gfx942")
    assert caught.value.results == {0: True, 2: False}
    assert caught.value.failures.keys() == {1, 3}

    with pytest.raises(asmcaps.Error, match="misleading") as caught:
        asmcaps.check([Path("absent.s"), MISLEADING, MOV64, "s_nop 0"], "gfx1100", toolchain=CLANG)
    error = pickle.loads(pickle.dumps(caught.value))
    assert {at: bool(result) for at, result in error.results.items()} == {2: False, 3: True}
    assert "absent.s" in error.failures[0]


def test_check_says_where_and_why():
    checked = asmcaps.check(f"s_nop 0\n{MOV64}", "gfx90a,gfx942", encodings=True)
    assert not checked and checked.qualifying == ["gfx942"]
    [error] = checked.errors["gfx90a"]
    assert str(error) == "2:1: instruction not supported on this GPU"
    assert dict(checked.cells)["gfx942"].encoding == "000080bf 8070007e"


def test_check_takes_files_includes_and_definitions():
    Path("inc").mkdir()
    Path("inc/base.inc").write_text(".set BASE, 250\n")
    Path("-k.s").write_text('.include "base.inc"\nv_mov_b32 v[BASE+MORE], 0\n')
    for more, fits in [(5, True), (6, False)]:
        twice = asmcaps.check([Path("-k.s")] * 2, "gfx942", include="inc", define={"MORE": more})
        assert [bool(one) for one in twice] == [fits, fits]
    kernel = "__global__ void k(int *p) { *p = N; }"
    [(_, cell)] = asmcaps.check(kernel, "gfx942", lang="hip", args=["-DN=1"]).cells
    assert cell and cell.kernels[0].wave_size == 64
    assert not asmcaps.check(kernel, "gfx942", lang="hip", args=["-DN=;"])


def test_text_is_read_as_a_saved_file_is():
    assert asmcaps.check("\ufeffs_nop 0 ; caf\u00e9\r\ns_nop 1", "gfx942")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("kernel.s", "in Python a Path"),
        (WAVE_SUM, "is a template"),
        (REPO / "README.md", "does not tell its language"),
        ("s_nop 0\0", "NUL"),
    ],
)
def test_what_is_no_code_gets_no_verdict(code, cause):
    with pytest.raises(asmcaps.Error, match=cause):
        asmcaps.check(code, "gfx942")


def test_nothing_has_a_misleading_truth_value():
    matrix = asmcaps.probe("gfx1100", only="dot", toolchain=CLANG)
    for result in [
        asmcaps.query(["dpp.row_share"], "gfx942"),
        asmcaps.check([MOV64], "gfx900"),
        asmcaps.evaluate("dpp.row_share", "gfx942").answers,
        matrix,
        matrix["gfx1100"],
    ]:
        with pytest.raises(TypeError, match="neither true nor false"):
            bool(result)
    with pytest.raises(TypeError):
        _ = "dot.dot4c_i32_i8" in matrix["gfx1100"]
    with pytest.raises(asmcaps.Error, match="misleading"):
        bool(matrix["gfx1100"]["dot.dot4_i32_i8"])
    assert asmcaps.query([], "gfx942") == asmcaps.check([], "gfx942") == []


def test_a_matrix_saves_loads_and_answers_with_no_tool(monkeypatch):
    matrix = asmcaps.probe("gfx942,gfx1030", only=["dpp", "waitcnt"])
    assert matrix["gfx1030:wave=64"]["dpp.row_share"] and not matrix["gfx942"]["dpp.row_share"]
    assert "dpp.row_share" in str(matrix) and "| gfx942" in matrix.render("markdown")
    matrix.save("caps")
    assert asmcaps.Matrix.load(Path("caps")) == matrix == pickle.loads(pickle.dumps(matrix))

    monkeypatch.setenv("ASMCAPS_TOOLCHAIN", "/no/clang")
    for saved in (matrix, "caps"):
        asked = ["dpp.row_bcast", "waitcnt.lgkmcnt_max > 15"]
        assert asmcaps.query(asked, "mi300x", matrix=saved) == [True, False]
    for lacking in (
        lambda: asmcaps.query("valu.mov_b64", "gfx942", matrix=matrix),
        lambda: matrix["gfx900"],
        lambda: matrix["gfx942"]["valu.mov_b64"],
        lambda: asmcaps.Matrix.load(REPO / "README.md"),
    ):
        with pytest.raises(asmcaps.Error):
            lacking()


def test_a_cell_is_native_only_if_that_is_known():
    s4 = "ptx.mma.m16n8k64.s4"
    matrix = asmcaps.probe("sm_75,sm_80,sm_90a", only=s4, toolchain=CUDA)
    assert [row[s4].native for row in matrix.rows] == [False, True, False]
    assert matrix["sm_90a"][s4].lowering == "emulated"
    assert matrix["sm_80"][s4].instructions == {"IMMA.16864.S4.S4": 1}
    assert asmcaps.query([f"native({s4})", s4], "sm_90a", toolchain=CUDA) == [False, True]
    unasked = asmcaps.probe("sm_80", only=s4, lowerings=False, toolchain=CUDA)
    with pytest.raises(asmcaps.Error, match="no lowering"):
        _ = unasked["sm_80"][s4].native


def test_a_released_matrix_opens():
    matrix = asmcaps.Matrix.load(REPO / "tests/fixtures/format-1/matrix.json")
    assert json.loads(matrix.to_json())["format"] >= 2 and matrix.rows[0].results


def test_a_field_that_the_package_does_not_know_is_an_attribute():
    assert asmcaps.Cell({"status": "supported", "later": [1]}).later == [1]


def test_generate_gives_source_and_objects():
    text = "{{ op.add_u32('v0', 'v1', 'v' ~ n) }}"
    made = asmcaps.generate(text, "gfx1100", variables={"n": 7})
    assert "v_add_nc_u32 v0, v1, v7" in made.source and list(made.variants) == ["op.add_u32"]
    with pytest.raises(asmcaps.Error, match="object=True"):
        _ = made.object
    both = asmcaps.generate(WAVE_SUM, ["gfx942", "gfx1100"], object=True)
    assert [one.config for one in both] == ["gfx942", "gfx1100"]
    assert all(asmcaps.verify([one.object for one in both]))
    with pytest.raises(asmcaps.Error, match="give it in a list"):
        asmcaps.generate(WAVE_SUM, "gfx942,gfx1100")
    with pytest.raises(asmcaps.Unsupported, match="gfx1030"):
        asmcaps.generate("{{ require('op.mma_f16') }}s_nop 0", "gfx1030")


def test_zig_alone_builds_and_verifies_a_kernel():
    made = asmcaps.generate(WAVE_SUM, "gfx942", object=True, toolchain=ZIG)
    assert made.toolchain.startswith("zig-") and made.object.startswith(b"\x7fELF")
    assert asmcaps.verify(made.source, "gfx942", toolchain=ZIG)
    assert not asmcaps.verify(UNAWAITED, "gfx942", toolchain=ZIG)


def test_verify_finds_and_mends():
    Path("k.s").write_text(UNAWAITED)
    clean, text, file = asmcaps.verify(["s_nop 0", UNAWAITED, Path("k.s")], "gfx90a,gfx942")
    assert clean and not text and not file
    assert [finding.target for finding in file.findings] == ["gfx90a", "gfx942"]
    finding = file.findings[0]
    assert (finding.cause.line, finding.effect.line, finding.effect.file) == (1, 2, "k.s")
    assert finding.insert == ["s_waitcnt vmcnt(0)"]
    assert asmcaps.verify(UNAWAITED, "gfx942", allow=finding.rule)

    mended = asmcaps.verify(Path("k.s"), "gfx942", fix=True)
    assert mended and "s_waitcnt vmcnt(0)" in mended.source
    assert asmcaps.verify(mended.source, "gfx942") and Path("k.s").read_text() == UNAWAITED


def test_code_that_cannot_be_verified_is_neither_clean_nor_faulty():
    with pytest.raises(asmcaps.Error) as caught:
        asmcaps.verify(["v_nopp", "s_nop 0", "", b"\x7fELF", Path("absent.s"), UNAWAITED], "gfx942")
    assert {at: bool(one) for at, one in caught.value.results.items()} == {1: True, 5: False}
    assert type(caught.value) is asmcaps.Error


def test_archs_keeps_a_word_that_stops_the_build_when_none_is_left():
    some = asmcaps.archs("ptx.wgmma.m64n8k16.f16", "8.0 9.0", form="torch", toolchain=CUDA)
    assert some and some.targets == ["sm_90a"] and str(some) == "9.0a"
    none = asmcaps.archs("op.mma_f16", ["gfx1030"], form="clang")
    assert not none and none.targets == [] and none.words == ["--offload-arch=none"]


def test_select_gives_a_name_or_none():
    assert asmcaps.select("sm_89", ["7.5", "8.0", "9.0"]) == "sm_80"
    assert asmcaps.select("gfx1100", "gfx90a,gfx942") is None
    with pytest.raises(asmcaps.Error):
        asmcaps.select("nonesuch", "gfx942")


def test_inspect_lists_kernels_and_judges_devices():
    Path("-k.hsaco").write_bytes(asmcaps.generate(WAVE_SUM, "gfx942", object=True).object)
    found = asmcaps.inspect("-k.hsaco")
    [kernel] = found.images[0].kernels
    assert (found.targets, kernel.name, kernel.wave_size) == (["gfx942"], "wave_sum", 64)
    assert kernel.occupancy.waves == 8
    with pytest.raises(TypeError):
        bool(found)
    assert asmcaps.inspect(Path("-k.hsaco"), "mi300x")
    [refused] = asmcaps.inspect(["-k.hsaco"], ["gfx942", "gfx1100"])
    assert not refused and [bool(device) for device in refused.devices] == [True, False]
    with pytest.raises(asmcaps.Error, match="absent"):
        asmcaps.inspect(["-k.hsaco", "absent"])


def test_tool_names_the_one_that_answers():
    assert asmcaps.tool("amdgcn", "amdgpu", toolchain=CLANG).path == CLANG
    with pytest.raises(asmcaps.Error, match="amdgcn on amdgpu"):
        asmcaps.tool("amdgcn", "nvidia")


def test_tensiles_table_takes_one_run_for_each_chip():
    clang, runs = counting_clang()
    caps = asm_caps([[9, 4, 2], (11, 0, 0), (11, 0, 0), (0, 0, 0)], toolchain=clang)
    assert runs() == 2 and list(caps) == [(9, 4, 2), (11, 0, 0), (0, 0, 0)]
    assert [table["v_dot4_i32_i8"] for table in caps.values()] == [True, False, False]
    assert caps[9, 4, 2]["KernargPreloading"] is True
    assert caps[11, 0, 0]["HasWMMA"] is True and caps[11, 0, 0]["MaxVmcnt"] == 63


def test_tensiles_table_is_false_for_a_chip_that_the_toolchain_lacks():
    [table] = asm_caps([(12, 0, 1)], toolchain="clang-16", probe_source=True).values()
    assert {name: value for name, value in table.items() if value} == {"MaxLgkmcnt": 15}
