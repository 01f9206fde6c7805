//! A yes is for code that a tool compiled, from files that are as they were.

use super::{BOTH_DIALECTS, function, with_cuda};
use crate::common::{Ran, Sandbox, cuda12, cuda13};

const BOGUS: &str = r#"call void asm sideeffect "bogus;", ""()"#;

/// Modules in which nothing that is kept calls the function that holds `body`.
fn unused(body: &str) -> Vec<String> {
    let define =
        |linkage, name, body| format!("define {linkage} void @{name}() {{\n{body}\nret void\n}}\n");
    let cycle = format!("{body}\ncall void @g()");
    vec![
        define("internal", "f", body),
        define("private", "\"f.1\"", body),
        define("linkonce_odr", "f", body),
        define("available_externally", "f", body),
        define("internal", "f", &cycle) + &define("internal", "g", "call void @f()"),
    ]
}

fn dropped_functions_are_judged(name: &str, options: &str) {
    let sandbox = Sandbox::new();
    let check = |module: &str| {
        sandbox.write(name, module);
        with_cuda(&sandbox, &format!("check --no-hints {name} {options}"))
    };
    for module in unused(BOGUS) {
        check(&module).exits(1);
    }
    for module in unused("") {
        check(&module).exits(0);
    }
    check("; nothing").exits(0).says("no device code");
    assert!(
        !check(&function("", ""))
            .exits(0)
            .stderr
            .contains("no device code")
    );
}

#[test]
fn rustc_judges_the_functions_that_it_drops() {
    dropped_functions_are_judged("k.ll", "--toolchain rustc --target gfx1030");
}

#[test]
fn a_function_with_an_empty_name_is_judged() {
    let sandbox = Sandbox::new();
    for linkage in ["", "internal"] {
        for (body, status) in [("", 0), (BOGUS, 1)] {
            let module = format!("define {linkage} void @\"\"() {{\n{body}\nret void\n}}\n");
            sandbox.write("k.ll", module);
            let command = "check --no-hints k.ll --toolchain rustc --target gfx1030";
            with_cuda(&sandbox, command).exits(status);
        }
    }
}

#[test]
#[ignore = "needs llc-22 and CUDA 13.5"]
fn llc_judges_the_functions_that_it_drops() {
    for target in ["gfx1030", "sm_90"] {
        dropped_functions_are_judged("k.ll", &format!("--toolchain llc-22 --target {target}"));
    }
}

#[test]
#[ignore = "needs CUDA 12.9 and 13.5"]
fn libnvvm_judges_the_functions_that_it_drops() {
    for (cuda, targets) in [(cuda13(), BOTH_DIALECTS), (cuda12(), "sm_80")] {
        dropped_functions_are_judged(
            "k.nvvm.ll",
            &format!("--toolchain {cuda} --target {targets}"),
        );
    }
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn a_function_that_is_right_only_where_it_is_inlined_is_not_compiled_alone() {
    let sandbox = Sandbox::new();
    let helper = r#"define internal void @wait(i32 %n) alwaysinline {
  call void asm sideeffect "cp.async.wait_group $0;", "n"(i32 %n)
  ret void
}
define internal void @spare() { ret void }"#;
    sandbox.write("k.nvvm.ll", function(helper, "call void @wait(i32 1)"));
    with_cuda(
        &sandbox,
        "check k.nvvm.ll --target sm_90 --save-output k.ptx",
    )
    .exits(0);
    assert!(!sandbox.read("k.ptx").contains("spare"));
}

#[test]
#[ignore = "needs mlir-opt-22 and CUDA 13.5"]
fn mlir_judges_the_functions_that_it_drops() {
    let sandbox = Sandbox::new();
    let check = |inside: &str| {
        sandbox.write("k.mlir", format!("gpu.module @m {{\n{inside}\n}}"));
        with_cuda(&sandbox, "check --no-hints k.mlir --target sm_90")
    };
    for head in ["internal @f.1", "linkonce_odr @f"] {
        let function = |text| {
            format!(
                "llvm.func {head}() {{\nllvm.inline_asm has_side_effects \"{text}\", \"\" : () -> ()\nllvm.return }}"
            )
        };
        check(&function("bogus;")).exits(1).says("bogus");
        check(&function("membar.gl;")).exits(0);
    }
    check("").exits(0).says("no device code");
    assert!(
        !check("llvm.func @f() { llvm.return }")
            .exits(0)
            .stderr
            .contains("no device code")
    );
}

#[test]
#[ignore = "needs llc-22, CUDA 13.5, and no CUDA toolkit on the path"]
fn inline_assembly_is_judged_wherever_it_comes_from() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "called.ll",
        format!("define void @g() {{\n{BOGUS}\nret void }}"),
    );
    sandbox.write(
        "loose.ll",
        "module asm \"bogus;\"\ndefine void @g() { ret void }",
    );
    sandbox.write("k.ll", function("declare void @g()", "call void @g()"));
    for toolchain in ["rustc", "llc-22"] {
        for input in ["k.ll --link called.ll", "k.ll --link loose.ll", "loose.ll"] {
            let check = format!("check --no-hints {input} --toolchain {toolchain} --target");
            sandbox.run(&format!("{check} gfx942")).exits(1);
            with_cuda(&sandbox, &format!("{check} sm_90")).exits(1);
            sandbox
                .run(&format!("{check} sm_90"))
                .exits(2)
                .says("inline assembly");
        }
    }
    // This libNVVM has no ptxas beside it.
    let library =
        ["lib/libnvvm.so.4", "nvvm/lib64/libnvvm.so.4"].map(|path| format!("{}/{path}", cuda13()));
    let library = library.iter().find(|path| std::fs::exists(path).unwrap());
    std::fs::copy(library.unwrap(), sandbox.path("libnvvm.so")).unwrap();
    for input in ["called.ll", "loose.ll"] {
        let check = format!("check --no-hints {input} --lang nvvm-ir --target sm_90");
        with_cuda(&sandbox, &check).exits(1);
        sandbox
            .run(&format!("{check} --toolchain ./libnvvm.so"))
            .exits(2)
            .says("inline assembly");
    }
}

#[test]
fn inline_assembly_that_means_something_else_gets_no_yes() {
    let sandbox = Sandbox::new();
    let alias = r#"call void asm sideeffect "v_dot4_i32_i8 v0, v1, v2, v3", ""()"#;
    sandbox.write("k.ll", function("", alias));
    let check = |target| {
        sandbox.run(&format!(
            "check --no-hints k.ll --toolchain rustc --target {target}"
        ))
    };
    check("gfx1030").exits(0);
    assert_ne!(check("gfx1100").says("v_dot4_i32_i8").code, 0);
}

fn files_behind_inline_assembly_are_read_again(toolchain: &str) {
    let sandbox = Sandbox::new();
    // The directive is spelled so that no search of the text finds it.
    sandbox.write("lib.ll", "module asm \"\\2Einclude \\22body.s\\22\"\n");
    sandbox.write("k.ll", function("", ""));
    for input in ["lib.ll", "k.ll --link lib.ll"] {
        let check = || {
            sandbox.run(&format!(
                "check --no-hints {input} --toolchain {toolchain} --target gfx942"
            ))
        };
        for (body, code) in [("s_nop 0\n", 0), ("s_bogus\n", 1), ("s_nop 1\n", 0)] {
            sandbox.write("body.s", body);
            check().exits(code);
        }
        std::fs::remove_file(sandbox.path("body.s")).unwrap();
        check().exits(2).says("body.s");
    }
}

fn a_bad_library_is_never_a_no(toolchain: &str) {
    let sandbox = Sandbox::new();
    let call = |top: &str| function(&format!("{top}\ndeclare void @g()"), "call void @g()");
    sandbox.write("k.ll", call(""));
    sandbox.write("stated.ll", call("target triple = \"amdgcn-amd-amdhsa\""));
    sandbox.write("folder.bc/x", "");
    sandbox.write(
        "broken.ll",
        "define void @g() {\n%a = add i32 %a, 1\nret void }",
    );
    sandbox.write("foreign.ll", "target triple = \"nvptx64-nvidia-cuda\"\ndefine void @g() {\ncall i32 @llvm.nvvm.read.ptx.sreg.tid.x()\nret void }");
    sandbox.write(
        "chip.ll",
        "define void @g() \"target-cpu\"=\"gfx1030\" { ret void }",
    );
    sandbox.write("good.ll", "define void @g() { ret void }");
    let check = |input: &str, library: &str| {
        sandbox.run(&format!(
            "check --no-hints {input} --link {library} --toolchain {toolchain} --target gfx942"
        ))
    };
    for input in ["k.ll", "stated.ll"] {
        check(input, "good.ll").exits(0);
        for (library, cause) in [
            ("folder.bc", "folder.bc"),
            ("broken.ll", "broken.ll"),
            ("foreign.ll", "a library for nvptx64"),
            ("chip.ll", "gfx1030"),
        ] {
            check(input, library).exits(2).says(cause);
        }
    }
    check("broken.ll", "good.ll").exits(1).says("PHI");
}

#[test]
fn rustc_tells_the_files_around_a_module_from_the_module() {
    files_behind_inline_assembly_are_read_again("rustc");
    a_bad_library_is_never_a_no("rustc");
}

#[test]
#[ignore = "needs llc-22"]
fn llc_tells_the_files_around_a_module_from_the_module() {
    files_behind_inline_assembly_are_read_again("llc-22");
    a_bad_library_is_never_a_no("llc-22");
}

#[test]
#[ignore = "needs llc-22"]
fn a_file_of_arguments_is_read_again() {
    let sandbox = Sandbox::new();
    sandbox.write("k.ll", function("", ""));
    for (arguments, code) in [("-O1", 0), ("-mcpu=gfx900", 2)] {
        sandbox.write("arguments", arguments);
        sandbox
            .run("check k.ll --toolchain llc-22 --target gfx942 -- @arguments")
            .exits(code);
    }
}

#[test]
#[ignore = "needs mlir-opt-22, llvm-as-22 and CUDA 13.5"]
fn a_library_that_an_mlir_target_names_is_read_again() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.mlir",
        r#"gpu.module @m [#nvvm.target<chip = "sm_90", features = "+ptx87", link = ["lib.bc"]>] {
  llvm.func @g()
  llvm.func @k() { llvm.call @g() : () -> ()
    llvm.return }
}"#,
    );
    let check = || -> Ran { with_cuda(&sandbox, "check --no-hints k.mlir --target sm_90") };
    for (body, code) in [("", 0), (BOGUS, 1)] {
        duct::cmd!("llvm-as-22", "-o", sandbox.path("lib.bc"))
            .stdin_bytes(format!("define void @g() {{\n{body}\nret void }}"))
            .run()
            .unwrap();
        check().exits(code);
    }
    std::fs::remove_file(sandbox.path("lib.bc")).unwrap();
    check().exits(2).says("lib.bc");
}

#[test]
#[ignore = "needs llc-22 and clang-22"]
fn a_cut_field_in_inline_assembly_is_misleading_wherever_it_is() {
    let sandbox = Sandbox::new();
    for (offset, status) in [(4100, 2), (4092, 0)] {
        let load = format!("buffer_load_dword v0, v1, s[0:3], s4 offen offset:{offset}");
        let check = |name: &str, source: &str, tool: &str| {
            sandbox.write(name, source);
            let ran = sandbox.run(&format!("check {name} -t gfx942 --toolchain {tool}"));
            ran.exits(status).says(match status {
                0 => "accepted",
                _ => "is encoded as `offset:4`",
            });
        };
        let call = |text: &str| format!(r#"call void asm sideeffect "{text}", ""()"#);
        let by_macro = format!(
            r".macro m n\0A{}\0A.endm\0Am {offset}",
            load.replace(&offset.to_string(), r"\5Cn")
        );
        for tool in ["llc-22", "rustc"] {
            check("k.ll", &function("", &call(&load)), tool);
            check("k.ll", &function("", &call(&by_macro)), tool);
            check("k.ll", &unused(&call(&load))[0], tool);
        }
        let goto = format!(
            r#"__global__ void k(int *p) {{ asm goto("{load}\n s_cbranch_scc0 %l0"::::out); *p = 1; out:; }}"#
        );
        check("k.hip", &goto, "clang-22");
    }
}
