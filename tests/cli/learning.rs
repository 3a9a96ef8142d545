//! What is learned from help, docs, probes and the user's own files.

use serde_json::{Value, json};

use crate::support::{Desk, each, list, needs, needs_tier, status_of};

#[test]
fn subcommands_values_and_variables_are_learned_and_exercised() {
    needs!("cc");
    let desk = Desk::new();
    desk.plant("total-unit-space");
    let report = desk.report("record old --suite total --cases 500 --seed 1", 0);
    assert_eq!(status_of(&report, "$TOTAL_UNIT"), "reached");
    assert!(each(&report["coverage"]["features"], "name").iter().any(|name| name.ends_with("=median")));
    desk.plant("notes-four-steps");
    assert_eq!(status_of(&desk.report("record old --suite notes --cases 100 --seed 1", 0), "add"), "reached");
}

#[test]
fn data_follows_the_formats_that_docs_and_options_name() {
    let desk = Desk::new();
    desk.script(
        "old",
        r#"case "$*" in --help) printf 'Reads JSON. Any JSON will do.\n  --keys  counts keys\n  --from-xml  converts\n';;
        --keys) grep -o '":';; --from-xml) grep -o '</[a-z]*>';; esac; exit 0"#,
    );
    let report = desk.report("record old --suite s --cases 150 --seed 1", 0);
    assert_eq!([status_of(&report, "--keys"), status_of(&report, "--from-xml")], ["reached"; 2]);
}

#[test]
fn an_option_without_effect_is_not_reached() {
    let desk = Desk::new();
    desk.script(
        "old",
        r#"for arg; do case $arg in --help) printf '  -a  acts\n  -i  idle\n'; exit;; -*a*) did=acted;; esac; done; echo $did"#,
    );
    let report = desk.report("compare old old --cases 80 --seed 1", 0);
    assert_eq!((status_of(&report, "-a"), status_of(&report, "-i")), ("agrees", "not_reached"));
}

#[test]
fn an_example_in_the_docs_is_run_and_the_rest_of_its_line_is_not() {
    let desk = Desk::new();
    desk.script("old", r#"[ "$1" = open-sesame ] && echo opened; exit 0"#);
    desk.script("new", "");
    desk.write("docs/Read Me.MD", format!("```sh\n$ old open-sesame && touch {}\n```\n", desk.path("ran").display()));
    let report = desk.report("compare old new --docs docs --cases 30 --seed 1", 1);
    assert_eq!(report["findings"][0]["case"]["steps"][0]["args"][0], "open-sesame");
    assert!(!desk.path("ran").exists());
}

#[test]
fn files_read_alike_however_they_were_saved() {
    let plain = |text: &str| text.as_bytes().to_vec();
    let windows = |text: &str| format!("\u{feff}\r\n{}", text.replace('\n', "\r\n")).into_bytes();
    let wide = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let savers: [fn(&str) -> Vec<u8>; 3] = [plain, windows, wide];
    for save in savers {
        let desk = Desk::new();
        desk.script("old", "for a; do case $a in --secret) echo whisper;; shibboleth) echo password;; seeded) echo sprout;; esac; done");
        desk.script("new", "");
        desk.write("my docs.md", save("## Options\n\n- `--secret`  Tells it.\n"));
        desk.write("wörter", save("# words\nshibboleth\n"));
        desk.write("case.JSON", save("{\"steps\":\n[{\"args\": [\"seeded\"]}]}\n"));
        desk.write(
            "equivfuzz.toml",
            save("Cases = 150\nseed = 1\nDOCS = 'my docs.md'\ndictionary = ['wörter']\nseeds = 'case.JSON'\n"),
        );
        desk.run("record old --suite s").ends(0);
        for word in ["whisper", "password", "sprout"] {
            desk.sh(&format!(r#"grep -rqF -e '"stdout":"{word}\n' s/cases"#)).ends(0);
        }
    }
}

#[test]
fn a_sample_input_is_passed_on_byte_for_byte() {
    let desk = Desk::new();
    desk.script("old", "od -An -tx1 | grep 'ff fe 61 00 0d 0a'; exit 0");
    desk.script("new", "");
    desk.write("samples/one.txt", b"\xff\xfea\0\r\n");
    assert!(!list(&desk.report("compare old new --seeds samples --cases 10 --seed 1", 1)["findings"]).is_empty());
}

#[test]
fn a_suite_passes_on_its_own_original_elsewhere_and_on_another_day() {
    needs!("faketime");
    let desk = Desk::new();
    let launcher =
        |day: &str| format!("NO_FAKE_STAT=1 exec faketime -f {day} bash -c 'exec -a date date \"$@\"' - \"$@\"");
    desk.script("today", &launcher("+0d"));
    desk.script("elsewhere/later", &launcher("+576433m"));
    let lines = ["-R", "-Ins", "+%s", "+%b", "+%H", "-dtomorrow", "-I -dyesterday", "-Is -d9days", "-I -d2021-03-04"];
    for (at, line) in lines.iter().enumerate() {
        let args: Vec<&str> = line.split(' ').collect();
        desk.write(&format!("own/{at}.json"), serde_json::json!({"steps": [{"args": args}]}).to_string());
    }
    desk.run("record today --name date --suite s --seeds own --cases 9 --jobs 1").ends(0).says("9 added");
    let on_that_day = "NO_FAKE_STAT=1 DONT_FAKE_MONOTONIC=1 faketime -f +576433m";
    desk.sh(&format!("mv s elsewhere && cd elsewhere && {on_that_day} equivfuzz check later --suite s")).ends(0);
    desk.script("wrong", "date \"$@\" | sed s/2021/2022/");
    desk.run("check wrong --suite elsewhere/s").ends(1).says("8 of 9 pass");
}

#[test]
fn the_bound_comes_from_a_separate_sample() {
    let sample = &Desk::new().report("compare tac tac --cases 700 --seed 1", 0)["coverage"]["sample"];
    let (cases, bound) = (sample["cases"].as_f64().unwrap(), sample["bound"].as_f64().unwrap());
    assert!(cases > 10.0 && cases < 100.0 && (bound - (1.0 - 0.05f64.powf(1.0 / cases))).abs() < 1e-6, "{sample}");
}

#[test]
fn a_suite_does_not_expect_the_users_name_or_the_sandboxs_device() {
    let desk = Desk::new();
    desk.script("mine", "stat -c '%U holds device %d inode %i and %a' ..");
    desk.script("theirs", "echo someone-else holds device 77777 inode 88888 and 700");
    needs_tier!("namespaces");
    desk.run("record mine --suite s --cases 1 --jobs 1").ends(0);
    desk.run("check theirs --suite s").ends(0);
    desk.script("theirs", "echo someone-else holds device 77777 inode 88888 and 777");
    desk.run("check theirs --suite s").ends(1);
}

#[test]
fn what_a_program_encodes_is_fed_back_to_be_decoded() {
    needs!("gzip");
    let report = Desk::new().report("record gzip --suite s --cases 600 --seed 1", 0);
    assert_eq!(status_of(&report, "--decompress"), "reached");
}

#[test]
fn what_a_program_sums_is_fed_back_to_be_checked() {
    let report = Desk::new().report("record sha1sum --suite s --cases 400 --seed 1", 0);
    assert_eq!((status_of(&report, "--check"), status_of(&report, "--quiet")), ("reached", "reached"));
}

#[test]
fn letters_that_pass_as_operands_are_not_taken_for_options() {
    let desk = Desk::new();
    desk.script(
        "old",
        r#"case $1 in --help) echo '  -a  one';; *%*) echo 'bad format' >&2; exit 1;; *) echo "$1";; esac"#,
    );
    desk.run("record old --suite s --cases 20 --seed 1").ends(0);
    desk.sh(r#"grep -q '"-a"' s/interfaces/* && ! grep '"hidden":true' s/interfaces/*"#).ends(0);
}

#[test]
fn a_program_that_walks_folders_gets_trees() {
    let mut missed = Vec::new();
    for seed in 1..=3 {
        let report = Desk::new().report(&format!("record ls --suite s --cases 500 --seed {seed}"), 0);
        let options = ["--almost-all", "--ignore-backups", "-S", "-v", "--group-directories-first"];
        missed.extend(options.into_iter().filter(|option| status_of(&report, option) != "reached"));
    }
    assert!(missed.len() <= 1, "of 15: {missed:?}");
}

#[test]
fn markdown_that_mentions_html_is_not_read_as_html() {
    let desk = Desk::new();
    desk.script("old", r#"[ "$1" = --loud ] && echo HI; exit 0"#);
    for name in ["a.md", "a.txt"] {
        desk.write(name, "Usage: old <subject> <body>\n\n  --width <N>  unless N < 3\n  --loud  to <subject>.txt\n");
        let report = desk.report(&format!("compare old old --docs {name} --cases 40 --seed 1"), 0);
        assert_eq!(status_of(&report, "--loud"), "agrees");
    }
}

#[test]
fn docs_past_a_limit_are_refused_or_named_in_a_note() {
    let desk = Desk::new();
    desk.script("old", "echo hi");
    desk.sh("yes text | head -c 17000000 | gzip -1 > big.1.gz").ends(0);
    desk.run("compare old old --docs big.1.gz --cases 5").ends(2).says("unpacked, it is over the limit of 16 MiB");
    desk.write("many.txt", format!("{}{}", "  --same  x\n".repeat(2000), "  --last  x\n"));
    desk.run("compare old old --docs many.txt --cases 5").ends(0).says("more than 2000 options on one page");
}

/// The stored examples, each with its source.
fn examples_in(desk: &Desk, suite: &str) -> Vec<(Value, Value)> {
    let interface: Value = desk.sh(&format!("cat {suite}/interfaces/*")).json();
    list(&interface["examples"]).iter().cloned().zip(list(&interface["example_sources"]).iter().cloned()).collect()
}

#[test]
fn an_example_is_stored_with_the_input_that_the_help_gives_it() {
    let desk = Desk::new();
    desk.script("old", r#"[ "$1" = --help ] && printf 'Usage: old OP\n  $ seq 10 | old sum 1\n' || paste -sd+"#);
    desk.run("record old --suite s --cases 30 --seed 1").ends(0);
    let step = json!({"args": ["sum", "1"], "stdin": "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"});
    assert_eq!(examples_in(&desk, "s"), [(json!({"steps": [step]}), json!({"line": "seq 10 | old sum 1"}))]);
    desk.sh("grep -rqF '1+2+3+4+5+6+7+8+9+10' s/cases").ends(0);
}

#[test]
fn examples_build_on_each_other_and_get_input_that_works() {
    let desk = Desk::new();
    desk.script(
        "old",
        r#"case $1 in put) echo "$2" >> ~/db;; get) cat ~/db;; pack) base64;; unpack) base64 -d "$2";;
        second) cut -sf2 | grep .;; keys) grep '"size"' "$3";; *) exit 2;; esac"#,
    );
    desk.write(
        "a.md",
        "```\n$ old put fig\n$ old get\n```\n\n```\n$ echo hi | old pack > p\n$ old unpack p\n$ cat t\na   b\n\
        $ old second < t\n$ old keys .size records\n```\n",
    );
    desk.run("record old --docs a.md --suite s --cases 5 --seed 1").ends(0);
    let examples = examples_in(&desk, "s");
    assert_eq!(examples[1].0, json!({"steps": [{"args": ["put", "fig"]}, {"args": ["get"]}]}));
    assert_eq!(examples[3].0["files"], json!([{"path": "p", "content": "aGkK\n"}]));
    assert_eq!(examples[4].0["steps"][0]["stdin"], "a\tb\n");
    assert!(examples[5].0["files"][0]["content"].as_str().unwrap().contains("\"size\": "));
    assert_eq!(examples[5].1["caveat"], "invented_input");
}

#[test]
fn a_program_for_images_gets_valid_images_and_rectangles_and_its_finding_shrinks() {
    needs!("pngtopnm");
    let desk = Desk::new();
    let program = |cropped: &str| {
        format!(
            r#"[ "$1" = --help ] && printf 'Usage: old [OPTION] FILE\nCrops PNG images.\n  --crop X,Y+WxH  which\n' && exit
            for file; do :; done
            case $file in *.png) ;; *) exit 2;; esac
            pngtopnm < "$file" > /dev/null 2>&1 || exit 3
            echo "$*" | grep -qE -e '--crop.[0-9],[0-9][+][0-9]x[0-9] ' && echo {cropped} || echo whole"#
        )
    };
    desk.script("old", &program("cropped"));
    desk.script("new", &program("wrong"));
    let report = desk.report("compare old new --cases 120 --seed 1", 1);
    assert!(each(&report["findings"], "title")[0].starts_with("stdout differs with --crop"), "{report}");
    let image = report["findings"][0]["case"]["files"][0]["content"]["base64"].as_str().unwrap();
    // The signature, and a header that gives one pixel each way.
    assert!(image.starts_with("iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB"), "{image}");
}

#[test]
fn help_that_is_drawn_in_boxes_is_learned() {
    let desk = Desk::new();
    desk.script(
        "old",
        r#"case $1 in --help) printf '╭─ Options ───╮\n│ --shout  -s  Louder │\n╰─────────────╯\n';; --shout|-s) echo HI;; esac"#,
    );
    assert_eq!(status_of(&desk.report("record old --suite s --cases 40 --seed 1", 0), "--shout"), "reached");
}

#[test]
fn each_spelling_stands_until_the_original_refuses_it() {
    let desk = Desk::new();
    let refusal = r#"echo "unknown option '$word'" >&2; exit 1"#;
    desk.script("old", &format!("for word; do case $word in -c|--reverse) echo $word;; -*) {refusal};; esac; done"));
    desk.write("manual.txt", "Options:\n  -c, --count    count\n  -r, --reverse  reverse\n  -z, --zero     zero\n");
    let learned = desk.run("learn old --docs manual.txt --cases 20 --seed 1").ends(0).stdout;
    let words: Vec<&str> = learned.split(|letter: char| !letter.is_alphanumeric() && letter != '-').collect();
    let kept = ["-c", "--count", "-r", "--reverse", "-z", "--zero"].into_iter().filter(|name| words.contains(name));
    assert_eq!(Vec::from_iter(kept), ["-c", "--reverse"], "{learned}");
}

#[test]
fn an_example_counts_also_beside_a_fixture() {
    let desk = Desk::new();
    desk.script("tool", r#"[ "$1" = --help ] && printf 'usage: tool WORD\n\nExamples:\n  $ tool fig\n' || echo "$1""#);
    desk.write("tool.toml", "files.\"notes.txt\" = 'a'");
    desk.run("record tool --suite s --interface tool.toml --cases 60 --seed 1").ends(0).says("1 of 1 example");
}

#[test]
fn options_that_only_a_complaint_a_completion_script_or_a_terminal_names_are_tried() {
    let desk = Desk::new();
    let program = |named: &str, says: &str| {
        format!(
            r#"case "$*" in {named};; --quiet|--secret) echo {says};; --help) printf 'Usage: x\n  --quiet  less\n';;
            -*) echo "x: unknown option '$1'" >&2; exit 2;; esac"#
        )
    };
    for named in [
        r#"--=) echo "x: option '--=' is ambiguous; possibilities: '--quiet' '--secret'" >&2; exit 2"#,
        r#"completions) echo 'name a shell';; 'completions bash') seq 200; echo 'COMPREPLY=(--quiet --secret)'"#,
    ] {
        desk.script("old", &program(named, "$1"));
        desk.script("new", &program(named, "--quiet"));
        desk.run("compare old new --cases 150 --seed 1").ends(1).says("--secret");
    }
    desk.script("shy", r#"[ -t 0 ] && printf 'Usage: shy [options]\n  --twice  doubles\n  --loud  shouts\n'; exit 0"#);
    desk.run("learn shy").ends(0).says("--twice");
}

#[test]
fn a_program_that_takes_any_operand_is_not_asked_about_a_shell() {
    let desk = Desk::new();
    let log = desk.sh("pwd").stdout.trim().to_owned() + "/calls";
    desk.script(
        "old",
        &format!(
            r#"echo "$*" >> {log}; case $1 in -*) echo "unknown option $1" >&2; exit 2;; *) echo "ended $1";; esac"#
        ),
    );
    desk.run("learn $PWD/old --original-prefix env").ends(0);
    desk.sh("grep -qx completions calls && ! grep '^completions* bash' calls").ends(0);
}
