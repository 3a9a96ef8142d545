//! What programs can read with no flag, in both confining tiers. The home is a folder that the test made.

use crate::support::{Desk, Ran, needs, needs_tier};

const TIERS: [&str; 2] = ["namespaces", "landlock"];

fn at_home(desk: &Desk, script: &str) -> Ran {
    desk.sh(&format!("export HOME=$PWD/home; umask 022; mkdir -p home; {script}"))
}

#[test]
fn a_program_sees_its_project_but_no_private_file_and_no_answer() {
    for tier in TIERS {
        needs_tier!(tier);
        let desk = Desk::new();
        let reader = r#"[ "$1" = read ] && { cat "$2" 2>/dev/null || echo kept out; }; true"#;
        ["app/old", "app/bin/new"].into_iter().for_each(|name| desk.script(name, reader));
        desk.script("app/mute", r#"[ "$1" = read ] && echo kept out; true"#);
        let private =
            ["home/secret", "elsewhere/notes", "app/.env", "app/own", "app/.git/config", "app/s/manifest.json"];
        private[..5].iter().chain(&["app/data"]).for_each(|name| desk.write(name, "text\n"));
        desk.write("app/.gitignore", ".env\n");
        desk.sh("chmod 600 app/own; equivfuzz try app/old app/old --suite app/s -- x").ends(0);
        let read = |programs: &str, path: &str, flags: &str| {
            desk.write("case.json", format!(r#"{{"steps": [{{"args": ["read", {:?}]}}]}}"#, desk.path(path)));
            let flags = format!("--sandbox {tier} --out app/s --case case.json {flags}");
            at_home(&desk, &format!("equivfuzz try {programs} {flags}"))
        };
        for path in private {
            read("app/old app/mute", path, "").ends(0);
            read("app/mute app/bin/new", path, "").ends(0);
        }
        read("app/old app/bin/new", "app/old", "").ends(1).says("+ kept out");
        read("app/mute app/bin/new", "app/data", "").ends(1).says("+ text");
        read("app/mute app/bin/new", "home/secret", "--allow-read home").ends(1).says("+ text");
        read("app/mute app/bin/new", "app/own", "--allow-read app").ends(1).says("+ text");
        read("app/mute app/bin/new", "app/s/manifest.json", "--allow-read app").ends(0);
        read("app/old app/mute", "app/data", "--allow-read absent").ends(2).says("--allow-read absent");
    }
}

#[test]
fn a_refusal_is_no_agreement_and_names_the_flag() {
    for tier in TIERS {
        needs_tier!(tier);
        let desk = Desk::new();
        desk.write("home/my data", "text\n");
        let (data, old) = (desk.path("home/my data"), desk.path("app/old"));
        let reader = format!(r#"[ "$1" = go ] && cat '{}'; true"#, data.display());
        ["app/one", "app/two"].into_iter().for_each(|name| desk.script(name, &reader));
        desk.script("app/old", r#"[ "$1" = go ] && echo text; true"#);
        desk.script("app/wrapper", &format!(r#"[ "$1" = go ] && exec '{}' go; true"#, old.display()));
        let run =
            |args: &str| at_home(&desk, &format!("equivfuzz {}", args.replace('%', &format!("--sandbox {tier}"))));
        let advice = format!("--allow-read {}", data.display());
        run("try app/one app/two % -- go").ends(2).says("refused the original").says(&advice);
        run("try app/old app/two % -- go").ends(2).says("refused the rebuild").says(&advice);
        run("try app/old app/wrapper % -- go").ends(2).says(&format!("--allow-read {}", old.display()));
        desk.write("narrow.json", r#"{"steps": [{"args": ["go"], "terminal": {"rows": 24, "cols": 32}}]}"#);
        desk.script("app/failing", &reader.replace("; true", " || [ $# != 1 -o $1 != go ]"));
        run("try app/failing app/failing % --case narrow.json").ends(2).says("--allow-read");
        run("try app/old app/two % --allow-read home --suite s -- go").ends(0);
        run("check app/two --suite s %").ends(2).says(&advice);
        run("check app/wrapper --suite s %").ends(2).says("--allow-read");
        run("check app/two --suite s % --allow-read home").ends(0);
    }
    Desk::new().run("try true true --sandbox seccomp --confine-reads").ends(2).says("--confine-reads needs");
}

#[test]
fn private_files_stay_hidden_whichever_rule_shows_their_folder() {
    needs!("/usr/bin/python3");
    let desk = Desk::new();
    let private = "venv/.env shims/.env shims/keys/id home/keys.py home/conf/key home/lib/key home/bin/key own/id";
    private.split(' ').for_each(|name| desk.write(name, "secret\n"));
    desk.write("shims/shims/x", "");
    desk.write("shims/.gitignore", "keys/\n");
    let reader =
        format!("cd '{}' 2>/dev/null; cat {private} repository/old/core 2>/dev/null; true", desk.path("").display());
    let readers = ["venv/tool", "shims/tool", "home/tool", "home/bin/tool", "own/tool", "repository/new/tool"];
    readers.into_iter().for_each(|name| desk.script(name, &reader));
    desk.script("repository/old/tool", "");
    desk.write("repository/old/core", "the original's code\n");
    desk.sh(&format!(
        "/usr/bin/python3 -m venv --without-pip venv; mkdir repository/.git; chmod 700 own/tool
        chmod 600 {private}; chmod 644 shims/keys/id"
    ))
    .ends(0);
    for tier in TIERS {
        needs_tier!(tier);
        for reader in readers {
            let tried = format!("PATH=$HOME/bin:$PATH equivfuzz try repository/old/tool {reader} --sandbox {tier}");
            at_home(&desk, &tried).ends(0);
        }
    }
}

#[test]
fn a_suite_that_is_made_during_the_search_is_hidden_too() {
    for tier in TIERS {
        needs_tier!(tier);
        let desk = Desk::new();
        desk.script("old", "echo none");
        desk.script("new", r#"cat "$(dirname "$0")/s/manifest.json" 2>/dev/null || echo none"#);
        desk.run(&format!("compare old new --suite s --cases 5 --sandbox {tier}")).ends(0);
    }
}

#[test]
fn ordinary_set_ups_in_the_home_need_no_flag() {
    needs!("/usr/bin/python3", "cc");
    let desk = Desk::new();
    let (venv, says) = (desk.path("home/venv"), "print(packaged.WORD)");
    at_home(&desk, "/usr/bin/python3 -m venv --without-pip home/venv; mkdir -p home/cargo/target/release").ends(0);
    desk.sh(r#"cd home/venv/lib/python3*/site-packages; echo "$OLDPWD/home/editable" > own.pth
        echo 'WORD = "fine"' > packaged.py"#)
        .ends(0);
    desk.script("plain/tool", "echo fine");
    desk.program("home/a/tool", &format!("#!{}/bin/python\nimport packaged\n{says}\n", venv.display()));
    desk.script("home/b/tool", &format!("exec '{}/bin/python' -c 'import packaged; {says}'", venv.display()));
    desk.write("home/editable/mine.py", "print('fine')");
    desk.program("home/venv/bin/tool", &format!("#!{}/bin/python\nimport mine\n", venv.display()));
    desk.write("home/beside.py", "print('fine')");
    desk.program("home/tool", "#!/usr/bin/python3\nimport beside\n");
    ["home/c/data/word", "home/cargo/word", "home/conda/share/word", "home/manager/versions/1/word"]
        .into_iter()
        .for_each(|name| desk.write(name, "fine\n"));
    desk.script("home/c/bin/tool", r#"cat "$(dirname "$0")/../data/word""#);
    desk.write("home/cargo/Cargo.toml", "");
    desk.compile(
        "home/cargo/target/release/tool",
        &format!("int main() {{ system(\"cat {}\"); }}", desk.path("home/cargo/word").display()),
        "",
    );
    desk.write("home/conda/conda-meta/history", "");
    desk.script("home/conda/bin/from-conda", r#"cat "$(dirname "$0")/../share/word""#);
    desk.script("home/manager/shims/from-shim", r#"cat "$(dirname "$0")/../versions/1/word""#);
    desk.script("home/f/tool", &format!("exec '{}/bin/python' -m mine", venv.display()));
    ["home/g/CMakeLists.txt", "home/g/build/Makefile"].into_iter().for_each(|name| desk.write(name, ""));
    desk.write("home/g/word", "fine\n");
    desk.script("home/g/build/tool", r#"cat "$(dirname "$0")/../word" 2>/dev/null"#);
    desk.program("home/h/tool", "#!/usr/bin/python3\nimport linked\n");
    desk.sh("ln -s ../editable/mine.py home/h/linked.py").ends(0);
    desk.script("d/tool", "from-conda");
    desk.script("e/tool", "from-shim");
    desk.script("active/tool", "exec python3 -m mine");
    at_home(&desk, "cd plain; PATH=$HOME/venv/bin:$PATH equivfuzz try ./tool ../active/tool").ends(0);
    let path = "PATH=$HOME/conda/bin:$HOME/manager/shims:$PATH";
    for tier in TIERS {
        needs_tier!(tier);
        for folder in [
            "home/a",
            "home/b",
            "home/venv/bin",
            "home",
            "home/c/bin",
            "home/cargo/target/release",
            "d",
            "e",
            "home/f",
            "home/g/build",
            "home/h",
        ] {
            for programs in [format!("../{folder}/tool ./tool"), format!("./tool ../{folder}/tool")] {
                at_home(&desk, &format!("cd plain; {path} equivfuzz try {programs} --sandbox {tier}")).ends(0);
            }
        }
    }
}
