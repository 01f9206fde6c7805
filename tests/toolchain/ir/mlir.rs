//! mlir-opt.

use super::with_cuda;
use crate::common::{Sandbox, cuda13};

fn gpu_module(targets: &str) -> String {
    format!(
        "gpu.module @kernels {targets} {{
  llvm.func @__nv_exp2f(f32) -> f32
  llvm.func @k(%p: !llvm.ptr) attributes {{gpu.kernel, nvvm.kernel}} {{
    %x = llvm.load %p : !llvm.ptr -> f32
    %y = llvm.call @__nv_exp2f(%x) : (f32) -> f32
    llvm.store %y, %p : f32, !llvm.ptr
    llvm.return
  }}
}}
"
    )
}

const HOPPER: &str = r#"#nvvm.target<chip = "sm_90a", features = "+ptx87">"#;

#[test]
#[ignore = "needs mlir-opt-22 and CUDA 13.5"]
fn mlir_lowers_to_one_ptx_object_and_links_only_what_is_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.write("k.mlir", gpu_module(&format!("[{HOPPER}]")));
    sandbox.write(
        "odd, name/lib.bc",
        std::fs::read(cuda13() + "/nvvm/libdevice/libdevice.10.bc").unwrap(),
    );
    for (link, is_resolved) in [
        ("", false),
        ("--link libdevice", true),
        ("--link 'odd, name/lib.bc'", true),
    ] {
        with_cuda(
            &sandbox,
            &format!("check --no-hints k.mlir --target sm_90a {link} --save-output k.ptx"),
        )
        .exits(0);
        let ptx = sandbox.read("k.ptx");
        assert!(
            ptx.contains("\n.version 8.7\n.target sm_90a\n") && ptx.matches(".entry").count() == 1,
            "{ptx}"
        );
        assert_eq!(ptx.contains(".extern .func"), !is_resolved, "{ptx}");
    }
    sandbox.write("free.mlir", gpu_module(""));
    with_cuda(
        &sandbox,
        "check free.mlir --target sm_80:fastmath=on --link libdevice --save-output k.ptx",
    )
    .exits(0);
    assert!(sandbox.read("k.ptx").contains("ex2.approx.ftz.f32"));

    let matrix = with_cuda(
        &sandbox,
        "report --target sm_90a:ptx=8.7 --only 'mlir.*' --format json",
    )
    .exits(0)
    .matrix();
    for id in ["mlir.nvvm.kernel", "mlir.nvvm.libdevice"] {
        assert_eq!(
            matrix.configs[0].answer(id).unwrap().confirmed,
            Some(true),
            "{id}"
        );
    }
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn mlir_that_is_not_one_nvvm_module_is_an_error_that_says_which() {
    let sandbox = Sandbox::new();
    let check = |module: &str, arguments: &str| {
        sandbox.write("k.mlir", module);
        sandbox.run(&format!("check --no-hints k.mlir --target {arguments}"))
    };
    check(&gpu_module("[#rocdl.target<chip = \"gfx942\">]"), "sm_90a")
        .exits(2)
        .says("not NVVM: #rocdl.target");
    check(&gpu_module(&format!("[{HOPPER}, #nvvm.target]")), "sm_90a")
        .exits(2)
        .says("2 targets");
    check("gpu.module @a {}\ngpu.module @b {}", "sm_90a")
        .exits(2)
        .says("2 gpu.modules");
    check("module {}", "sm_90a").exits(2).says("no gpu.module");
    for other in ["sm_80", "sm_90a:ptx=8.0"] {
        check(&gpu_module(&format!("[{HOPPER}]")), other)
            .exits(2)
            .says(&format!("which is not {other}"));
    }
    check(&gpu_module(""), "sm_90a,sm_130")
        .exits(2)
        .says("does not know");
    sandbox.write("junk.bc", "junk");
    check(&gpu_module(""), "sm_90a --link junk.bc")
        .exits(2)
        .says("junk.bc");

    // A target in a comment is none, and one behind an alias is one.
    check(
        &format!(
            "// #rocdl.target\n#hopper = {HOPPER}\n{}",
            gpu_module("[#hopper]")
        ),
        "sm_90a",
    )
    .exits(0);
    let fence = |operation| {
        format!("gpu.module @m {{ gpu.func @k() kernel {{\n  {operation}\n  gpu.return }} }}")
    };
    check(&fence("nvvm.wgmma.fence.aligned"), "sm_90a").exits(0);
    check(&fence("nvvm.wgmma.fence.aligned"), "sm_80")
        .exits(1)
        .says("k.mlir:2:3");
    check(
        &fence("llvm.call_intrinsic \"llvm.nvvm.wgmma.fence.sync.aligned\"() : () -> ()"),
        "sm_80",
    )
    .exits(1)
    .says("Cannot select");
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn a_module_is_parsed_once_for_all_targets() {
    let sandbox = Sandbox::new();
    let log = format!("echo >>'{}'", sandbox.path("parses").display());
    let body = format!("case \"$*\" in *op-generic*) {log};; esac; exec mlir-opt-22 \"$@\"");
    sandbox.script("mlir-opt", &body);
    sandbox
        .run("report -t sm_80,sm_86,sm_90 --only mlir.nvvm.kernel --toolchain ./mlir-opt -j 1")
        .exits(0);
    // The probe and the two controls.
    assert_eq!(sandbox.read("parses").len(), 3);
}
