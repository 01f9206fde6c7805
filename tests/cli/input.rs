//! What users type and save: slips, encodings, sizes, and files that must stay whole.

use crate::common::{PROBE, Ran, Sandbox};

#[test]
fn a_mistyped_name_gets_the_nearest_ones() {
    let sandbox = Sandbox::new();
    for (arguments, hint) in [
        ("report -t gfx9422", "`gfx942`"),
        ("report -t gfx924", "`gfx942`"),
        ("check -e s_endpgm -t mi300z", "`mi300"),
        ("check -e s_endpgm -t gfx900,gfx924", "`gfx942`"),
        ("report -t gfx1100 --flag wav=64", "`wave`"),
        ("report -t gfx900 --flag wave=32", "it has wave=64"),
        ("report -t gfx1100:xnack+", "no `xnack` axis"),
        ("report -t gfx900 --only dpp.row_shar", "`dpp.row_share`"),
        ("report -t gfx900 --only 'wmmma.*'", "`wmma.*`"),
        (
            "query 'dpp.row_bcast or dpp.row_shar' -t gfx900",
            "`dpp.row_share`",
        ),
        ("query 'lds_byte > 1' -t gfx900", "`lds_bytes`"),
        ("query dpp.row_share", "--target"),
        (
            "report -t gfx1100:wave=32 --flag wave=64",
            "conflicting values for `wave`",
        ),
        (
            "report -t gfx90a:xnack+:xnack-",
            "conflicting values for `xnack`",
        ),
    ] {
        sandbox
            .run(&format!("{arguments} --toolchain rustc"))
            .exits(2)
            .says(hint);
    }
}

#[test]
fn files_as_people_save_them_give_the_same_answers() {
    let sandbox = Sandbox::new();
    let kernel = "; caf\u{e9}\ns_nop 0\nv_mov_b64 v[0:1], 0\n";
    let saves: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.trim_end().into(),
        |text| text.chars().map(|c| c as u8).collect(),
    ];
    for (save, locale) in saves.iter().zip([
        "C",
        "tr_TR.UTF-8",
        "de_DE.ISO-8859-1",
        "ja_JP.UTF-8",
        "C.UTF-8",
    ]) {
        sandbox.write("mes fichiers/noyau é.s", save(kernel));
        sandbox.write("mes fichiers/sondes é.toml", save(PROBE));
        let run = |arguments| Ran::of(sandbox.command(arguments).env("LC_ALL", locale));
        run("check 'mes fichiers/noyau é.s' -t gfx900,gfx942 --toolchain rustc")
            .exits(1)
            .says("noyau é.s:3:1")
            .says(" on gfx942\n");
        run("query mine.nop --probes 'mes fichiers' -t gfx900 --toolchain rustc").exits(0);
    }
    sandbox.write(
        "wide.s",
        kernel
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    sandbox
        .run("check wide.s -t gfx900 --toolchain rustc")
        .exits(2)
        .says("UTF-16");
}

#[test]
fn input_past_a_limit_is_refused_under_a_memory_cap() {
    let sandbox = Sandbox::new();
    std::fs::File::create(sandbox.path("huge.s"))
        .unwrap()
        .set_len(1 << 32)
        .unwrap();
    let values = format!("{:?}", Vec::from_iter(0..100));
    sandbox.write("p.toml", format!("[[probe]]\nid = 'a'\nlang = 'amdgcn'\nsource = ''\nparams = {{ a = {values}, b = {values}, c = {values}, d = {values} }}"));
    sandbox.write(
        "loops.s.j2",
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
    );
    sandbox.write(
        "floods.s.j2",
        "{% for a in range(99999) %}{{ 's_nop 0\n' * 99999 }}{% endfor %}",
    );
    let looped = |step: &str| {
        format!(
            "{{% set ns = namespace(s='ab', l=[1]) %}}{{% for a in range(40) %}}{step}{{% endfor %}}"
        )
    };
    sandbox.write("joins.s.j2", looped("{% set ns.s = ns.s ~ ns.s %}"));
    sandbox.write(
        "lists.s.j2",
        looped("{% set ns.l = (ns.l + ns.l) | list %}"),
    );
    sandbox.write(
        "captures.s.j2",
        looped("{% set ns.s %}{{ ns.s }}{{ ns.s }}{% endset %}"),
    );
    sandbox.write(
        "recurs.s.j2",
        "{% macro m(s, t='a, not b') -%}{{ m(s * 2) }}{% endmacro %}{{ m('ab') }}",
    );
    sandbox.write(
        "place.s.j2",
        "{% set a, b = 1, '%}' %}{% set c = 1 -%} {{ d }}",
    );
    for (arguments, limit) in [
        ("gen joins.s.j2", "limit of 32 MiB"),
        ("gen lists.s.j2", "limit of 32 MiB"),
        ("gen captures.s.j2", "limit of 32 MiB"),
        ("gen recurs.s.j2", "limit of 32 MiB"),
        ("gen place.s.j2", "place.s.j2:1:45: "),
        ("check huge.s", "file size limit of 64 MiB"),
        ("check /dev/zero", "file size limit of 64 MiB"),
        ("report --probes p.toml", "limit of 100000 probes"),
        ("gen loops.s.j2", "steps"),
        ("gen floods.s.j2", "limit of 64 MiB"),
    ] {
        let mut command = sandbox.command(&format!("{arguments} -t gfx900 --toolchain rustc"));
        let cap = libc::rlimit {
            rlim_cur: 256 << 20,
            rlim_max: 256 << 20,
        };
        // SAFETY: `setrlimit` is async-signal-safe.
        unsafe {
            std::os::unix::process::CommandExt::pre_exec(&mut command, move || {
                Ok(_ = libc::setrlimit(libc::RLIMIT_DATA, &cap))
            })
        };
        Ran::of(&mut command).exits(2).says(limit);
    }
}

#[test]
fn check_reads_standard_input_and_groups_lines_by_who_rejects_them() {
    let sandbox = Sandbox::sharing();
    let kernel = sandbox.write(
        "k",
        "s_nop 0\nv_mov_b64 v[0:1], 0\nv_mov_b32_dpp v0, v1 row_bcast:15\n",
    );
    let mut command = sandbox.command("check -t gfx900,gfx942,gfx1100 --toolchain rustc");
    let run = Ran::of(command.stdin(std::fs::File::open(kernel).unwrap())).exits(1);
    run.says("rejected on gfx900, gfx1100\n --> <stdin>:2:1")
        .says("rejected on gfx1100\n --> <stdin>:3:22");
}

#[test]
fn no_command_overwrites_its_own_input() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", "s_nop 0\n");
    sandbox.write("p.toml", PROBE);
    sandbox.write("t.toml", "[target.gfx900]\ncurrent = true\n");
    sandbox
        .run("report --only dpp -t gfx900 --toolchain rustc -o m.json")
        .exits(0);
    for (command, file) in [
        ("check k.s -t gfx900 --toolchain rustc -o", "k.s"),
        ("check k.s -t gfx900 --toolchain rustc --save-output", "k.s"),
        (
            "report --no-builtin --probes p.toml -t gfx900 --toolchain rustc -o",
            "p.toml",
        ),
        ("query dpp.row_share -t gfx900 --matrix m.json -o", "m.json"),
        ("diff m.json m.json -o", "m.json"),
        ("targets gfx900 --targets-file t.toml -o", "t.toml"),
    ] {
        let before = sandbox.read(file);
        sandbox
            .run(&format!("{command} ./{file}"))
            .exits(2)
            .says("would be overwritten");
        assert_eq!(sandbox.read(file), before);
    }
}
