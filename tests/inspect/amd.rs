//! HIP's containers, and what an AMD device makes of them.

use crate::binaries::{hip, inspector, kernels, loading, names, tool};
use crate::common::Sandbox;
use asmcaps::matrix::Limit;
use asmcaps::query::{ImageKind, Loads};

const BUNDLER: &str = "clang-offload-bundler-22 --type=o --targets=host-x86_64-unknown-linux-gnu-";
const GEMM: [&str; 2] = [
    "void gemm<double, 4096>(double*, int)",
    "void gemm<float, 64>(float*, int)",
];

#[test]
#[ignore = "needs clang-22, its bundler and lld"]
fn every_container_gives_the_same_targets_and_kernels() {
    let sandbox = Sandbox::new();
    let targets = ["gfx90a:xnack+", "gfx90a:xnack-", "gfx1100", "gfx12-generic"];
    hip(&sandbox, "gemm", &targets.join(" "), "-o plain.o");
    tool(
        &sandbox,
        "llvm-objcopy-22 --dump-section .hip_fatbin=bundle plain.o",
    );
    let ids = targets
        .map(|target| format!("hipv4-amdgcn-amd-amdhsa--{target}"))
        .join(",");
    let files = |option| String::from_iter((0..4).map(|index| format!(" --{option}={index}.co")));
    let bundler = format!("{BUNDLER},{ids}");
    tool(
        &sandbox,
        &format!(
            "{bundler} --unbundle --input=bundle --output=host {}",
            files("output")
        ),
    );
    for version in [2, 3] {
        let bundler =
            format!("env COMPRESSED_BUNDLE_FORMAT_VERSION={version} {bundler} --compress");
        tool(
            &sandbox,
            &format!(
                "{bundler} --input=host {} --output=zstd{version}",
                files("input")
            ),
        );
    }
    // No tool here writes version 1, which lacks the length, or zlib.
    let [bundle, second] =
        ["bundle", "zstd2"].map(|name| std::fs::read(sandbox.path(name)).unwrap());
    sandbox.write("zstd1", [b"CCOB\x01\0\x01\0", &second[12..]].concat());
    let mut zlib = [
        b"CCOB\x01\0\0\0",
        &(bundle.len() as u32).to_le_bytes()[..],
        &[0; 8],
    ]
    .concat();
    let mut encoder = flate2::read::ZlibEncoder::new(&bundle[..], Default::default());
    std::io::copy(&mut encoder, &mut zlib).unwrap();
    sandbox.write("zlib1", zlib);
    let image =
        |(index, arch)| format!(" --image=file={index}.co,triple=amdgcn-amd-amdhsa,arch={arch}");
    let images = String::from_iter(targets.iter().enumerate().map(image));
    tool(
        &sandbox,
        &format!("llvm-offload-binary-22 -o packaged {images}"),
    );
    tool(&sandbox, "ld.lld-22 -shared plain.o -o lib.so");
    tool(&sandbox, "llvm-ar-22 rc lib.a plain.o gemm.hip");
    tool(&sandbox, "llvm-ar-22 rcT thin.a plain.o");

    let read = |name| inspector().inspect(sandbox.path(name)).unwrap();
    let expected = |target: &str| {
        let index = targets.iter().position(|own| *own == target).unwrap();
        let found = inspector().inspect(sandbox.path(&format!("{index}.co")));
        found.unwrap().units.remove(0).images.remove(0)
    };
    assert_eq!(names(&expected("gfx1100").kernels.unwrap()), GEMM);
    let streams = ["bundle", "zstd1", "zstd2", "zstd3", "zlib1", "packaged"];
    for name in [&streams[..], &["plain.o", "lib.so", "lib.a", "thin.a"]].concat() {
        let found = read(name);
        assert_eq!(found.targets, targets, "{name}");
        assert_eq!(found.units.len(), 1, "{name}");
        for image in &found.units[0].images {
            assert_eq!(*image, expected(&image.target), "{name}");
        }
    }
    assert_eq!(read("lib.a").units[0].member.as_deref(), Some("plain.o"));
    for name in streams {
        let one = std::fs::read(sandbox.path(name)).unwrap();
        sandbox.write("several", [&one[..], &one, &[0; 5000], &one].concat());
        assert_eq!(kernels(&read("several")).count(), 3 * 4 * 2, "{name}");
        assert_eq!(read("several").units.len(), 3, "{name}");
    }
}

#[test]
#[ignore = "needs clang-22 and lld"]
fn a_device_needs_an_image_from_every_unit() {
    const BY_MODE: &str =
        "runs gfx90a:xnack- or gfx90a:xnack+, by its mode: add :xnack+ or :xnack-";
    let sandbox = Sandbox::new();
    hip(
        &sandbox,
        "gemm",
        "gfx90a:xnack- gfx90a:xnack+ gfx942:xnack-",
        "--offload-compress -o gemm.o",
    );
    hip(
        &sandbox,
        "scale",
        "gfx90a gfx9-4-generic gfx11-generic",
        "-o scale.o",
    );
    tool(&sandbox, "ld.lld-22 -shared gemm.o scale.o -o lib.so");
    let on = |device| loading(inspector(), &sandbox.path("lib.so"), device);
    for (device, loads, images) in [
        ("gfx90a:xnack+", Loads::Yes, "gfx90a:xnack+ gfx90a"),
        ("mi250", Loads::Yes, "gfx90a:xnack- gfx90a"),
        (
            "gfx942:sramecc+:xnack-",
            Loads::Yes,
            "gfx942:xnack- gfx9-4-generic",
        ),
        ("gfx942:sramecc+:xnack+", Loads::Partly, "gfx9-4-generic"),
        ("mi300x", Loads::Unknown, "gfx9-4-generic"),
        ("gfx1151", Loads::Partly, "gfx11-generic"),
        ("gfx1201", Loads::No, ""),
        ("gfx1021", Loads::Unknown, ""),
        ("h100", Loads::No, ""),
    ] {
        let found = on(device);
        assert_eq!(
            (found.loads, &*found.images.join(" ")),
            (loads, images),
            "{device}"
        );
    }
    assert_eq!(names(&on("gfx1151").failing), GEMM);
    assert_eq!(on("gfx1201").failing.len(), 4);
    // gfx950 has more LDS than its generic target counts on, but clang then asks for more registers.
    let limits = |device| {
        let kernel = on(device).kernels.remove(0);
        kernel
            .resources()
            .unwrap()
            .occupancy
            .clone()
            .unwrap()
            .limited_by
    };
    assert_eq!(limits("gfx942:xnack+"), [Limit::SharedMemory]);
    assert_eq!(limits("gfx950"), [Limit::Registers]);

    let run = |rest: &str| sandbox.run(&format!("inspect lib.so {rest}"));
    run("")
        .exits(0)
        .says("gfx11-generic   code object 6  1 of 2");
    run("-t mi250")
        .exits(0)
        .says("gfx90a: yes, from gfx90a:xnack- and gfx90a")
        .says(BY_MODE);
    let select = |rest: &str| sandbox.run(&format!("select mi250 --from gfx90a:xnack+,{rest}"));
    select("gfx90a:xnack-").exits(2).says(BY_MODE);
    select("gfx90a:xnack-,gfx90a").exits(0).says(BY_MODE);
    let partly = run("-t mi250,gfx942:xnack+")
        .exits(1)
        .says("no, only 1 of 2 units");
    partly
        .says("needs xnack off, and the device has it on")
        .says(GEMM[0]);
    run("-t mi300x").exits(2).says("add :xnack+ or :xnack-");
    let filtered = run("-t gfx1151 -k 'scale<f*64'")
        .exits(1)
        .says("scale<float, 64>");
    assert!(!filtered.stdout.contains("double"), "{}", filtered.stdout);
    run("-k nothing")
        .exits(2)
        .says("no kernel's name holds `nothing`");
}

#[test]
#[ignore = "needs clang-22 and its bundler"]
fn relocatable_code_counts_only_on_its_way_to_a_linker() {
    let sandbox = Sandbox::new();
    for driver in ["--offload-new-driver", "--no-offload-new-driver"] {
        hip(
            &sandbox,
            "gemm",
            "gfx942 gfx1100",
            &format!("-fgpu-rdc {driver} -o rdc.o"),
        );
        let found = inspector().inspect(sandbox.path("rdc.o")).unwrap();
        assert_eq!(found.targets, ["gfx942", "gfx1100"], "{driver}");
        let image = &found.units[0].images[0];
        assert_eq!(
            (image.kind, image.relocatable, &image.kernels),
            (ImageKind::Bitcode, true, &None)
        );
        sandbox
            .run("inspect rdc.o -t mi300x")
            .exits(0)
            .says("once the relocatable code is linked");
        sandbox.run("inspect rdc.o -t mi250").exits(1);
    }
    sandbox.write("k.s", "s_endpgm\n");
    tool(
        &sandbox,
        "clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx942 -c k.s -o k.o",
    );
    sandbox
        .run("inspect k.o -t mi300x")
        .exits(1)
        .says("fits, but is not linked");
    tool(
        &sandbox,
        "clang-22 --target=amdgcn-amd-amdpal -mcpu=gfx942 -c k.s -o k.o",
    );
    tool(&sandbox, "ld.lld-22 -shared k.o -o k.so");
    sandbox
        .run("inspect k.so -t mi300x")
        .exits(2)
        .says("not for the HSA runtime");
}

#[test]
#[ignore = "needs clang-22 and its bundler"]
fn an_entry_is_believed_only_as_far_as_it_can_be_judged() {
    let sandbox = Sandbox::new();
    hip(
        &sandbox,
        "gemm",
        "gfx942",
        "--cuda-device-only --no-gpu-bundle-output -o k.co",
    );
    sandbox.write("k.spv", b"\x03\x02\x23\x07\0\0\x01\0");
    let bundle = |targets: &str, inputs: &str| {
        let line = format!("{BUNDLER},{targets} --input=/dev/null {inputs} --output=b");
        tool(&sandbox, &line);
    };
    bundle("hipv4-amdgcn-amd-amdhsa--gfx90a", "--input=k.co");
    sandbox
        .run("inspect b -t mi250")
        .exits(2)
        .says("its entry for gfx90a holds code for gfx942");
    bundle("hipv4-amdgcn-amd-amdhsa--gfx942:xnack+", "--input=k.co");
    sandbox.run("inspect b -t gfx942:xnack-").exits(1);
    bundle(
        "hipv4-amdgcn-amd-amdhsa--gfx942,hip-spirv64-amd-amdhsa--amdgcnspirv",
        "--input=k.co --input=k.spv",
    );
    sandbox.run("inspect b -t mi300x").exits(0);
    sandbox
        .run("inspect b -t mi250")
        .exits(2)
        .says("SPIR-V for amdgcnspirv");
}
