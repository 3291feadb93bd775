//! Makes a release build on Linux map less of itself into memory, if the linker and the C library allow.

use std::env;
use std::path::PathBuf;
use std::process::Command;

/// Puts the code that most runs use together. `python3 -m bench.hot_code` writes it, and says why.
const HOT_CODE: &str = "hot-code.ld";

fn main() {
    println!("cargo::rerun-if-changed={HOT_CODE}");
    if variable("PROFILE") != "release" || variable("CARGO_CFG_TARGET_OS") != "linux" {
        return;
    }
    let script = PathBuf::from(variable("CARGO_MANIFEST_DIR")).join(HOT_CODE);
    // The second shrinks the table that the loader reads at every launch from megabytes to kilobytes.
    for argument in [format!("-T{}", script.display()), "-Wl,-z,pack-relative-relocs".to_owned()] {
        if works(&argument) {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Whether a program links with `argument`, and then runs here.
fn works(argument: &str) -> bool {
    let program = PathBuf::from(variable("OUT_DIR")).join("trial");
    let source = program.with_extension("rs");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&source).arg("-o").arg(&program).args(["--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={argument}"));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    std::fs::write(&source, "fn main() {}").is_ok() && succeeds(&mut rustc) && succeeds(&mut Command::new(&program))
}
