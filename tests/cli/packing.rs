//! The wheel and the archive that `box/pack` makes.

use crate::support::{Desk, needs, project, skip};

#[test]
fn the_wheel_installs_offline_and_compares_outside_the_checkout() {
    needs!("wheel", "readelf", "/usr/bin/python3");
    if std::env::var_os("EQUIVFUZZ_STATIC").is_none() {
        return skip("EQUIVFUZZ_STATIC names no static binary");
    }
    let desk = Desk::new();
    desk.sh(r#"$PROJECT/box/pack "$EQUIVFUZZ_STATIC" dist"#).ends(0);
    let manifest: toml::Table = std::fs::read_to_string(project("Cargo.toml")).unwrap().parse().unwrap();
    let (_, archive) =
        manifest["package"]["metadata"]["binstall"]["pkg-url"].as_str().unwrap().rsplit_once('/').unwrap();
    let archive = archive.replace("{ name }", "equivfuzz").replace("{ version }", env!("CARGO_PKG_VERSION"));
    let archive = archive.replace("{ target-arch }", std::env::consts::ARCH);
    desk.sh(&format!(r#"tar -xzf dist/{archive} && test -x equivfuzz && cmp equivfuzz "$EQUIVFUZZ_STATIC""#)).ends(0);
    desk.sh("/usr/bin/python3 -m venv venv && venv/bin/pip install --no-index dist/*.whl").ends(0);
    desk.script("original/greet", "echo hello");
    desk.script("rebuilt/greet", "echo goodbye");
    let compare = "PATH=$PWD/venv/bin:/usr/bin:/bin; equivfuzz compare original/greet rebuilt/greet --cases 20";
    desk.sh(compare).ends(1).says("goodbye");
}

#[test]
fn the_release_recipe_is_a_valid_workflow() {
    needs!("actionlint");
    Desk::new().sh("actionlint $PROJECT/.github/workflows/release.yml").ends(0);
}

#[test]
fn a_binary_that_needs_libraries_is_not_packed() {
    needs!("wheel", "readelf");
    let desk = Desk::new();
    desk.compile("dynamic", "int main(void) { return 0; }", "");
    desk.sh("$PROJECT/box/pack dynamic dist").ends(2).says("is not static");
    desk.sh("$PROJECT/box/pack missing dist").ends(2).says("is not a binary");
    assert!(!desk.path("dist").exists());
}
