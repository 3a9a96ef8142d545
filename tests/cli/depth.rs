//! Bugs that need two things to line up, which chance would seldom find.

use crate::support::{Desk, list, status_of};

const CONFIGURED: &str = r#"width=1
load() { [ -f "$1" ] && while IFS=' =' read -r key value; do
    case $key in width) width=$value;; prefix) prefix=$value;; esac; done < "$1"; }
load "$HOME/.oldrc"; load .oldrc
[ -n "$OLD_WIDTH" ] && width=$OLD_WIDTH
case $1 in
    --help) printf 'Usage: old\n\n  --width N  how wide; also $OLD_WIDTH\n\nSettings are read from ~/.oldrc and .oldrc:\n\n    prefix = a\n    colour = red\n'; exit;;
    --width) width=${2:-1};; --width=*) width=${1#*=};;
    -*) echo "unknown option $1" >&2; exit 2;; esac
echo "$prefix$width""#;

fn needs_of(report: &serde_json::Value) -> Vec<String> {
    list(&report["findings"]).iter().map(|finding| finding["cause"]["needs"].to_string()).collect()
}

#[test]
fn the_order_among_configuration_files_and_variables_is_compared() {
    for (text, with, need) in [
        (r#"load "$HOME/.oldrc"; load .oldrc"#, r#"load .oldrc; load "$HOME/.oldrc""#, "$HOME"),
        (r#"[ -n "$OLD_WIDTH" ]"#, r#"[ -n "$OLD_WIDTH" -a "$width" = 1 ]"#, "$OLD_WIDTH"),
    ] {
        let desk = Desk::new();
        desk.script("old", CONFIGURED);
        desk.script("new", &CONFIGURED.replace(text, with));
        let report = desk.report("compare old new --cases 400 --seed 1", 1);
        let needs = needs_of(&report);
        assert!(needs.iter().any(|needs| needs.contains(need)), "{needs:?}");
        assert!(report["findings"][0]["case"]["files"].to_string().contains(".oldrc"), "{}", report["findings"]);
        assert_ne!(status_of(&report, "setting `prefix`"), "not_reached");
        assert_eq!(status_of(&report, "setting `colour`"), "not_reached");
    }
}

#[test]
fn a_count_equal_to_the_lines_of_the_input_is_tried_and_a_later_run_goes_on_from_there() {
    let body = r#"case $1 in --help) printf 'Usage: old [-n NUM]\n\n  -n NUM  print only NUM lines\n'; exit;; -n) n=$2;; '') n=9;; *) echo "unknown option $1" >&2; exit 2;; esac
        case $n in ''|*[!0-9]*|??????*) echo "invalid number" >&2; exit 1;; esac
        seen=0; while read -r line; do seen=$((seen + 1)); [ $seen -le $n ] && printf '%s\n' "$line"; done; :"#;
    let desk = Desk::new();
    desk.script("old", body);
    desk.script("new", &format!("{body}; [ $seen -gt 2 -a $seen = \"$2\" ] && echo all; :"));
    let report = desk.report("compare old new --suite suite --cases 250 --seed 1", 1);
    assert!(needs_of(&report).iter().any(|needs| needs.contains("-n")), "{}", report["findings"]);
    let moves = || {
        let totals = desk.stored("suite/sweeps").into_iter().map(|name| {
            let swept: serde_json::Value =
                serde_json::from_str(&desk.read(&format!("suite/sweeps/{}", name.display()))).unwrap();
            swept.as_object().unwrap().values().filter_map(serde_json::Value::as_u64).sum::<u64>()
        });
        totals.max().unwrap()
    };
    let first = moves();
    desk.run("record old --suite suite --cases 250 --seed 2").ends(0);
    assert!(first > 0 && moves() > first);
}
