//! The commands and examples that the README, the manual and `--help` show.

use crate::common::{Ran, Sandbox, cuda13, repo};
use std::path::{Path, PathBuf};

/// The README and the pages of the manual.
fn pages() -> Vec<PathBuf> {
    let files = repo("docs").read_dir().unwrap();
    let mut pages = Vec::from_iter(files.map(|entry| entry.unwrap().path()));
    pages.retain(|path| path.extension().unwrap() == "md");
    pages.sort();
    pages.push(repo("README.md"));
    pages
}

/// Each page with the text of its fenced blocks in one language.
fn blocks(language: &str) -> Vec<(String, String)> {
    let mut blocks = Vec::new();
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let own = text
            .split("```")
            .skip(1)
            .step_by(2)
            .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
        blocks.extend(own.map(|block| {
            (
                page.file_name().unwrap().to_string_lossy().into_owned(),
                block.to_owned(),
            )
        }));
    }
    assert!(!blocks.is_empty());
    blocks
}

/// The files that the examples take it the reader has.
fn readers_folder() -> Sandbox {
    let sandbox = Sandbox::sharing();
    std::os::unix::fs::symlink(repo("examples"), sandbox.path("examples")).unwrap();
    // A file that is shown may give its name in a first comment.
    for (_, block) in [blocks("jinja"), blocks("toml")].concat() {
        let name = block
            .lines()
            .next()
            .unwrap()
            .trim_matches(['{', '#', ' ', '}']);
        if name.ends_with(".j2") || name.ends_with(".toml") {
            sandbox.write(name, &block);
        }
    }
    sandbox.write("kernel.s", "s_endpgm\n");
    sandbox.write("gemm.s.j2", "{{ op.barrier() }}\n");
    sandbox.write(
        "k.s.j2",
        "s_nop 0\n{{ op.dot4_i32_i8('v0', 'v1', 'v2', 'v0', tmp='v1') }}\n",
    );
    sandbox.write("kernel.cu", "__global__ void kernel() {}\n");
    sandbox.write("old/kernel.cu", "__global__ void kernel() {}\n");
    sandbox.write(
        "carry.s.j2",
        "v_cmp_eq_u32 vcc, 0, v0\n{{ op.add_u32('v1', 'v0', 'v0') }}\nv_cndmask_b32 v0, v1, v2, vcc\n",
    );
    sandbox.write("kernel.hip", "__attribute__((global)) void kernel() {}\n");
    sandbox.write("kernel.mlir", "gpu.module @m [#nvvm.target<chip = \"sm_90a\", features = \"+ptx87\">] {\n  llvm.func @k() attributes {gpu.kernel, nvvm.kernel} { llvm.return }\n}\n");
    sandbox.write(
        "my-probes.toml",
        "[[probe]]\nid = 'mine.nop'\nlang = 'amdgcn'\nsource = 's_nop 0'\n",
    );
    let unit = repo("tests/fixtures/inspect/unit.hip");
    for (name, targets) in [("gemm", "gfx90a,gfx942"), ("scale", "gfx942,gfx11-generic")] {
        let line = format!(
            "clang-22 -c \"$0\" -nogpuinc -nogpulib -O1 -DNAME={name} --offload-arch={targets} -o {name}.o && ar rc libmine.a {name}.o"
        );
        let build = duct::cmd!("sh", "-c", line, &unit);
        build.dir(sandbox.path("")).run().unwrap();
    }
    for name in ["saved", "old", "new", "matrix", "caps"] {
        sandbox.run(&format!("report --only dpp,wmma,op -t gfx942,gfx950,gfx1201 --toolchain clang-22 -o {name}.json")).exits(0);
    }
    sandbox
}

#[test]
#[ignore = "needs every toolchain"]
fn every_command_that_is_shown_gives_an_answer() {
    let sandbox = readers_folder();
    let mut shown = Vec::from_iter(blocks("sh").into_iter().map(|(_, block)| block));
    let help = sandbox.run("--help").exits(0).stdout;
    let commands = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let commands = commands.filter(|command| !["", "help"].contains(command));
    let kinds = ["query", "check", "verify", "gen", "tensile"].map(|kind| format!("batch {kind}"));
    for command in commands.chain(kinds.iter().map(String::as_str)).chain([""]) {
        shown.push(
            sandbox
                .run(&format!("{command} --help"))
                .exits(0)
                .says("Example")
                .stdout
                .split("Example")
                .last()
                .unwrap()
                .into(),
        );
    }

    let lines = shown.iter().flat_map(|text| text.lines()).map(str::trim);
    let piped = lines
        .clone()
        .filter_map(|line| line.strip_prefix("echo '")?.split_once("' | asmcaps "));
    for (input, line) in piped {
        let input = std::fs::File::open(sandbox.write("questions.json", input)).unwrap();
        let ran = Ran::of(sandbox.command(line).stdin(input)).exits(0);
        assert!(!ran.stdout.contains("\"error\""), "{}", ran.stdout);
    }
    let lines = lines.filter_map(|line| line.strip_prefix("asmcaps "));
    let lines: indexmap::IndexSet<&str> = lines
        .filter_map(|line| line.split(" #").next()?.split(" > ").next())
        .map(str::trim)
        .collect();
    assert!(lines.len() > 50);
    for line in lines
        .into_iter()
        .filter(|line| !line.contains("/opt/rocm") && *line != "cache clear")
    {
        answer(&sandbox, line);
    }
}

fn run(sandbox: &Sandbox, line: &str) -> Ran {
    // One page reads this file, and another saves over it.
    sandbox.write("kernel.ptx", "ret;\n");
    Ran::of(sandbox.command(line).env("CUDA_HOME", cuda13()))
}

/// Runs a command that must not fail.
fn answer(sandbox: &Sandbox, line: &str) -> Ran {
    let run = run(sandbox, line);
    let may_say_no = ["diff", "inspect", "explain", "check -e", "verify -e"]
        .iter()
        .any(|command| line.starts_with(command));
    assert!(
        run.code == 0 || run.code == 1 && may_say_no,
        "asmcaps {line}\n{}{}",
        run.stdout,
        run.stderr
    );
    run
}

/// Whether a page may show `real` as `shown`. A `…` stands for part of a line or, on a line of its
/// own, for any number of lines.
fn shows(shown: &str, real: &str) -> bool {
    let lines = shown.lines().map(|line| match line.trim() {
        "…" => "(?:.*\n)*".into(),
        _ => regex::escape(line).replace('…', ".*") + "\n",
    });
    let pattern = format!("^{}$", String::from_iter(lines));
    regex::Regex::new(&pattern).unwrap().is_match(real)
}

#[test]
fn shown_output_is_the_whole_output_but_for_an_ellipsis() {
    let real = "Toolchains: clang-22.1.8\n\nadd  yes\nmul   no\n";
    for (shown, is_right) in [
        (real, true),
        ("Toolchains: clang-…\n…\nmul   no\n", true),
        ("…\nadd  yes\n  …\n", true),
        (&real.replace(" no", "yes"), false),
        (&real.replace("22.1.8", "22x1x8"), false),
        ("add  yes\nmul   no\n", false),
        ("…\nadd  yes\n", false),
        ("Toolchains: …\nmul   no\n", false),
        ("", false),
    ] {
        assert_eq!(shows(shown, real), is_right, "{shown}");
    }
}

/// The errors that are an answer, and so have status 1.
const REFUSALS: [&str; 2] = [": rejected on ", ": no variant of "];

/// In a `console` block, each `$ asmcaps` line is followed by what it writes: standard output, and
/// then standard error.
#[test]
#[ignore = "needs every toolchain"]
fn every_output_that_is_shown_is_the_real_one() {
    let sandbox = readers_folder();
    let mut faults = Vec::new();
    let mut compare = |page: &str, line: &str, shown: &str| {
        let ran = match shown.split([' ', '\n']).next() {
            Some("error:") if REFUSALS.iter().any(|it| shown.contains(it)) => {
                run(&sandbox, line).exits(1)
            }
            Some("error:") => run(&sandbox, line).exits(2),
            Some("no") => run(&sandbox, line).exits(1),
            _ => answer(&sandbox, line),
        };
        let real = ran.stdout + &ran.stderr;
        if !shows(shown, &real) {
            faults.push(format!(
                "{page} shows\n{shown}but `asmcaps {line}` writes\n{real}"
            ));
        }
    };
    for (page, block) in blocks("console") {
        let commands = block.strip_prefix("$ asmcaps ");
        let commands = commands.unwrap_or_else(|| panic!("{page} shows no command for\n{block}"));
        for command in commands.split("$ asmcaps ") {
            let (line, shown) = command.split_once('\n').unwrap();
            compare(&page, line, shown);
        }
    }
    let mut matrices = blocks("json").into_iter();
    let (page, matrix) = matrices.find(|(page, _)| page == "matrix.md").unwrap();
    let report = "report --only dpp.row_share --target gfx1030:wave=64 --format json";
    compare(&page, report, &matrix);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn no_output_is_shown_where_it_would_go_unchecked() {
    for (page, block) in [blocks("text"), blocks("sh")].concat() {
        let is_output = block.starts_with("$ ") || block.starts_with("error: ");
        assert!(!is_output, "{page} needs a `console` block for\n{block}");
    }
}

#[test]
fn the_probes_targets_and_template_that_are_shown_work() {
    let sandbox = Sandbox::sharing();
    for (page, block) in blocks("toml") {
        sandbox.write("shown.toml", &block);
        if block.contains("[target.") {
            sandbox
                .run("targets prototype --targets-file shown.toml")
                .exits(0)
                .says("our data sheet");
        } else if page == "probes.md" {
            sandbox
                .run("lint shown.toml -t gfx803,gfx900,gfx1100 --toolchain rustc")
                .exits(0);
        } else {
            asmcaps::Catalogue::default()
                .add_toml(&page, &block)
                .unwrap();
        }
    }
    let mut templates = blocks("jinja");
    templates.retain(|(page, _)| page == "templates.md");
    assert!(!templates.is_empty());
    for (_, block) in templates {
        sandbox.write("shown.s.j2", block);
        sandbox
            .run("gen shown.s.j2 -t gfx900,gfx942,gfx1201 --toolchain rustc -o {target}.s")
            .exits(0);
    }
}

/// What a page says outside its fenced blocks.
fn prose(page: &Path) -> String {
    let text = std::fs::read_to_string(page).unwrap();
    String::from_iter(text.split("```").step_by(2))
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase();
        let title = title.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        title.replace(' ', "-")
    };
    let prose = prose(page);
    Vec::from_iter(prose.lines().filter(|it| it.starts_with('#')).map(anchor))
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let others = ["CHANGELOG.md", "examples/hip-header/README.md"].map(repo);
    let mut broken = Vec::new();
    for page in pages().into_iter().chain(others) {
        let prose = prose(&page);
        let links = prose.split("](").skip(1);
        let links = links.filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let file = match file {
                "" => page.clone(),
                file => page.with_file_name(file),
            };
            if !file.exists() || !anchor.is_empty() && !anchors(&file).contains(&anchor.into()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_readme_lists_every_page() {
    let readme = prose(&repo("README.md"));
    let table = readme.split_once("\n## Manual\n").unwrap().1;
    for page in pages().iter().filter(|it| it.starts_with(repo("docs"))) {
        let link = format!("](docs/{})", page.file_name().unwrap().to_string_lossy());
        assert!(table.contains(&link), "{}", page.display());
    }
}
