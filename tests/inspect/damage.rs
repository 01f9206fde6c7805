//! Binaries that were cut or damaged: a clear error, and no panic.

use crate::binaries::{cuda, cuda_inspector, hip, inspector, nvcc, tool, with_our_code_object};
use crate::common::Sandbox;
use crate::occupancy::{one_of, scale, seeded};
use asmcaps::Error;
use asmcaps::query::Inspector;
use proptest::prelude::RngExt;

/// Every cut is an error. Other damage may go unseen, as in an instruction.
fn survives(sandbox: &Sandbox, name: &str, inspector: Inspector, cases: usize) {
    let whole = std::fs::read(sandbox.path(name)).unwrap();
    let (file, mut random) = (sandbox.path("damaged"), seeded());
    let inspectors = [inspector.clone(), inspector.devices("mi300x,h100").unwrap()];
    assert!(
        !inspectors[0]
            .inspect(sandbox.path(name))
            .unwrap()
            .units
            .is_empty()
    );
    // Most of a bundle is padding.
    let telling = Vec::from_iter((0..whole.len()).filter(|&at| whole[at] != 0));
    let mut errors = 0;
    for case in 0..cases * scale() {
        let mut bytes = whole.clone();
        let is_cut = case % 4 == 0;
        if is_cut {
            // The first eight bytes of an archive are an empty one.
            bytes.truncate(one_of(&mut random, &telling).max(9));
        }
        for _ in (0..random.random_range(1..6)).filter(|_| !is_cut) {
            let among = one_of(
                &mut random,
                &[&telling[..40], &telling[telling.len() - 200..], &telling],
            );
            let at = one_of(&mut random, among);
            let end = whole.len().min(at + one_of(&mut random, &[1, 1, 4, 8]));
            let any = random.random();
            bytes[at..end].fill(one_of(&mut random, &[0, 0xff, 0x7f, any]));
        }
        std::fs::write(&file, bytes).unwrap();
        match inspectors[case / 4 % 2].inspect(&file) {
            Ok(found) => {
                assert!(!is_cut, "case {case} of {name} is cut, and gave {found:?}");
                serde_json::to_string(&found).unwrap();
            }
            Err(error) => {
                assert!(
                    matches!(error, Error::Invalid(_) | Error::NoVerdict(_)),
                    "{error}"
                );
                let text = error.to_string();
                let why = text.strip_prefix(file.to_str().unwrap()).expect(&text);
                assert!(why.split(' ').count() > 3, "{text}");
                errors += 1;
            }
        }
    }
    println!("{name}: {errors} errors in {} cases", cases * scale());
    assert!(
        errors > cases * scale() / 4,
        "{name}: only the cuts were seen"
    );
}

#[test]
fn our_own_code_object_survives() {
    let sandbox = with_our_code_object();
    survives(&sandbox, "k.hsaco", inspector(), 1000);
}

#[test]
#[ignore = "needs clang-22, its bundler and lld"]
fn hips_containers_survive() {
    let sandbox = Sandbox::new();
    hip(&sandbox, "gemm", "gfx942 gfx1100", "-o k.o");
    hip(
        &sandbox,
        "gemm",
        "gfx942",
        "--cuda-device-only --offload-compress -o compressed",
    );
    hip(
        &sandbox,
        "gemm",
        "gfx942",
        "-fgpu-rdc --offload-new-driver -o rdc.o",
    );
    tool(
        &sandbox,
        "llvm-objcopy-22 --dump-section .hip_fatbin=bundle k.o",
    );
    tool(
        &sandbox,
        "llvm-objcopy-22 --dump-section .llvm.offloading=packaged rdc.o",
    );
    tool(&sandbox, "ld.lld-22 -shared k.o -o lib.so");
    tool(&sandbox, "llvm-ar-22 rc lib.a k.o");
    for name in ["k.o", "bundle", "compressed", "packaged", "lib.so", "lib.a"] {
        survives(&sandbox, name, inspector(), 400);
    }
}

#[test]
#[ignore = "needs nvcc and cuobjdump"]
fn cubins_and_fat_binaries_survive() {
    let sandbox = Sandbox::new();
    nvcc(&sandbox, "first", "compute_80", "-ptx -o k.ptx");
    cuda(&sandbox, "ptxas -arch=sm_90 k.ptx -o k.cubin");
    cuda(
        &sandbox,
        "fatbinary --create=k.fatbin --image3=kind=elf,sm=90,file=k.cubin --image3=kind=ptx,sm=80,file=k.ptx",
    );
    survives(&sandbox, "k.cubin", inspector(), 1000);
    survives(&sandbox, "k.fatbin", cuda_inspector(), 60);
}
