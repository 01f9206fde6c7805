//! What needs only Rust: PTX, our own code objects, the output, and files of the wrong kind.

use crate::binaries::with_our_code_object;
use crate::common::Sandbox;
use serde_json::{Value, json};

const PTX: &str = "// .entry commented()\n.version 8.7\n.target sm_90a, debug\n.file 1 \"/a{/k.cu\"\n.extern .entry elsewhere();\n.visible .entry _Z5scalePf(.param .u64 p) { ret; }\n.entry f\n() { ret; }\n";

fn json_of(sandbox: &Sandbox, rest: &str, status: i32) -> Value {
    let ran = sandbox
        .run(&format!("inspect {rest} --format json"))
        .exits(status);
    serde_json::from_str(&ran.stdout).unwrap()
}

#[test]
fn ptx_is_read_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let kernels = json!([{ "name": "_Z5scalePf", "demangled": "scale(float*)" }, { "name": "f" }]);
    let image = json!({ "target": "compute_90a", "kind": "ptx", "version": "8.7", "relocatable": false, "kernels": kernels });
    let expected = json!([{ "file": "k.ptx", "targets": ["compute_90a"], "units": [{ "images": [image] }], "devices": [] }]);
    for text in [
        PTX.into(),
        format!("\u{feff}{}", PTX.replace('\n', "\r\n")),
        format!("{}\0", PTX.trim()),
    ] {
        sandbox.write("k.ptx", text);
        assert_eq!(json_of(&sandbox, "k.ptx", 0), expected);
    }
    let devices = &json_of(&sandbox, "k.ptx -t h100,b200", 1)[0]["devices"];
    assert_eq!(
        [
            &devices[0]["loads"],
            &devices[0]["needs_cuda"],
            &devices[1]["loads"]
        ],
        ["yes", "12.8", "no"]
    );
    assert_eq!(devices[1]["failing"], kernels);
    sandbox
        .run("inspect k.ptx -t h100 --driver 12.6")
        .exits(1)
        .says("CUDA 12.8 or later");
    sandbox
        .run("inspect k.ptx -t h100 --driver 570.86")
        .exits(2)
        .says("no CUDA release");
    sandbox
        .run("inspect k.ptx -t h1000")
        .exits(2)
        .says("did you mean");
    sandbox.write("k.ptx", PTX.trim_end_matches(['}', '\n']));
    sandbox.run("inspect k.ptx").exits(2).says("cut short");
}

#[test]
fn many_kernels_get_a_summary() {
    let sandbox = Sandbox::new();
    let kernels = String::from_iter((0..50_000).map(|n| format!(".entry k{n}_() {{}}\n")));
    sandbox.write("k.ptx", format!(".version 8.0\n.target sm_80\n{kernels}"));
    let lines = |rest: &str, status| {
        let ran = sandbox.run(&format!("inspect k.ptx {rest}")).exits(status);
        ran.stdout.lines().count()
    };
    sandbox
        .run("inspect k.ptx")
        .exits(0)
        .says("50000")
        .says("--kernel");
    assert!(lines("-t h100,t4", 1) < 25);
    assert_eq!(lines("-k k4999?_ -k k7_", 0), 5 + 11);
    assert!(lines("--all", 0) > 50_000);
}

#[test]
fn a_binary_is_sent_to_inspect_by_whatever_wants_text() {
    let sandbox = with_our_code_object();
    let advice = "k.hsaco is an AMD code object, and text is needed here; `asmcaps inspect`";
    for command in [
        "check k.hsaco",
        "gen k.hsaco",
        "query dpp.row_share --matrix k.hsaco",
        "report --probes k.hsaco",
    ] {
        sandbox
            .run(&format!("{command} -t gfx942"))
            .exits(2)
            .says(advice);
    }
    let before = std::fs::read(sandbox.path("k.hsaco")).unwrap();
    sandbox
        .run("inspect k.hsaco -t mi300x")
        .exits(0)
        .says("gfx942: yes")
        .says("wave_sum");
    sandbox
        .run("inspect k.hsaco -o k.hsaco")
        .exits(2)
        .says("would be overwritten");
    assert_eq!(std::fs::read(sandbox.path("k.hsaco")).unwrap(), before);
    // A library is far past the limit for text.
    let library = std::fs::File::options()
        .write(true)
        .open(sandbox.path("k.hsaco"));
    library.unwrap().set_len(1 << 30).unwrap();
    sandbox.run("check k.hsaco -t gfx942").exits(2).says(advice);
}

#[test]
fn a_file_with_no_gpu_code_gets_no_verdict() {
    let sandbox = Sandbox::new();
    let host = env!("CARGO_BIN_EXE_asmcaps");
    sandbox
        .run(&format!("inspect {host}"))
        .exits(0)
        .says("no GPU code");
    sandbox
        .run(&format!("inspect {host} -t h100"))
        .exits(2)
        .says("could not tell");
    sandbox.write("k.ptx", PTX);
    for (bytes, why) in [
        (&b""[..], "it is empty"),
        (b"s_endpgm\n", "`asmcaps check` takes sources"),
        (b"PK\x03\x04", "unpack it"),
        (b"BC\xc0\xde", "has yet to be compiled"),
        (b"MZ\0\0", "it is no GPU binary"),
    ] {
        sandbox.write("other", bytes);
        sandbox
            .run("inspect other k.ptx")
            .exits(2)
            .says(why)
            .says("compute_90a");
    }
    let large = std::fs::File::create(sandbox.path("notes.txt")).unwrap();
    std::io::Write::write_all(&mut &large, &[b'x'; 100]).unwrap();
    large.set_len(1 << 30).unwrap();
    sandbox
        .run("inspect notes.txt")
        .exits(2)
        .says("past the limit");
}
