//! Makes the program start sooner on Linux, if the linker and the C library allow.

use std::env;
use std::path::PathBuf;
use std::process::Command;

/// Shrinks the table that the loader reads at every launch from megabytes to kilobytes.
const PACK_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";
/// Does without that table, and so without a random load address. The tests launch the program thousands of times.
const FIXED_ADDRESS: &str = "-no-pie";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let argument = if variable("PROFILE") == "release" {
        PACK_RELOCATIONS
    } else if env::var_os("CARGO_FEATURE_SYSTEM_TESTS").is_some() {
        FIXED_ADDRESS
    } else {
        return;
    };
    if variable("CARGO_CFG_TARGET_OS") == "linux" && works(argument) {
        println!("cargo::rustc-link-arg-bins={argument}");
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
