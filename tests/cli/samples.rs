//! Inputs that are there already: beside the docs, and in what the original writes.

use crate::support::{Desk, each};

/// Makes `old`, and `new` with one text replaced.
fn pair(body: &str, text: &str, with: &str) -> Desk {
    let desk = Desk::new();
    assert!(body.contains(text));
    desk.script("old", body);
    desk.script("new", &body.replace(text, with));
    desk
}

#[test]
fn a_folder_beside_the_docs_and_a_name_in_it_are_offered_to_the_options() {
    let body = r#"while getopts d:f: o; do case $o in d) d=$OPTARG;; f) f=$OPTARG;; *) exit 2;; esac; done
        [ -f "$d/$f.fnt" ] && read -r style < "$d/$f.fnt" && echo "in $style" || { echo no font >&2; exit 1; }"#;
    let desk = pair(body, "in $style", "as $style");
    desk.write("docs/README.md", "Usage: old [-d FONTDIR] [-f FONT]\n\n    -d FONTDIR  where\n    -f FONT  which\n");
    desk.write("docs/fonts/wavy.fnt", "curls\n");
    let report = desk.report("compare old new --docs docs --cases 120 --seed 1 --jobs 1", 1);
    assert!(report["findings"].to_string().contains("fonts/wavy.fnt"), "{}", report["findings"]);
}

#[test]
fn a_sample_keeps_its_ending_and_damaged_huge_or_forbidden_files_are_passed_over() {
    let body =
        r#"case $1 in *.tmx) read -r a < "$1" && [ "$a" = MAP ] && echo loaded && exit;; esac; echo no >&2; exit 1"#;
    let desk = pair(body, "loaded", "lost");
    desk.write("docs/world.tmx", "MAP\n");
    desk.write("docs/broken.gz", b"\x1f\x8b\x08 and no more");
    desk.sh("truncate -s 1G docs/dump && ln old docs/copy.bin").ends(0);
    let report = desk.report("compare old new --docs docs --cases 80 --seed 1 --jobs 1", 1);
    let notes = report["notes"].to_string();
    assert!(notes.contains("taken as samples from --docs: 2 files (broken.gz, world.tmx)"), "{notes}");
    assert!(notes.contains("1 file (dump)") && !notes.contains("copy.bin"), "{notes}");
}

#[test]
fn what_one_subcommand_prints_is_read_by_another() {
    let body = r#"case $1 in
        --help) printf 'Usage: old COMMAND\n\nCommands:\n  export  print it\n  import  read it\n';;
        export) echo 'vault 7f3a9';;
        import) read -r a; [ "$a" = 'vault 7f3a9' ] && echo restored || { echo bad >&2; exit 1; };;
        *) echo "unknown command $1" >&2; exit 2;; esac"#;
    let desk = pair(body, "restored", "lost");
    let report = desk.report("compare old new --cases 50 --seed 1 --jobs 1", 1);
    assert!(each(&report["findings"], "title")[0].contains("import"), "{}", report["findings"]);
}
