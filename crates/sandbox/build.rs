//! Builds the fork server, a small library that the executable carries and that is loaded into compiled rebuilds.

use std::env::var_os;
use std::path::PathBuf;
use std::process::Command;

const SOURCE: &str = "src/fork_server/library.rs";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let variable = |name: &str| var_os(name).ok_or(format!("{name} is not set"));
    let library = PathBuf::from(variable("OUT_DIR")?).join("fork_server.so");
    if variable("CARGO_CFG_TARGET_ENV")? != "gnu" {
        // It hooks glibc, so every rebuild then starts cold.
        return Ok(std::fs::write(library, [])?);
    }
    // Under `cargo clippy`, the wrapper checks the library too.
    let mut words = var_os("RUSTC_WORKSPACE_WRAPPER").into_iter().chain([variable("RUSTC")?]);
    let mut rustc = Command::new(words.next().unwrap_or_default());
    rustc.args(words).args([SOURCE, "--edition=2024", "--crate-type=cdylib", "--target"]).arg(variable("TARGET")?);
    rustc.args(["-Cpanic=abort", "-Copt-level=2", "-Clto", "-Cstrip=symbols", "-o"]).arg(library);
    if let Some(linker) = var_os("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={}", linker.display()));
    }
    if rustc.status()?.success() { Ok(()) } else { Err(format!("cannot build {SOURCE}").into()) }
}
