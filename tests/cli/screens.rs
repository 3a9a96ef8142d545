//! The terminal emulator beside tmux, on the same bytes.

use crate::support::{Desk, needs};

const DRAWINGS: [&str; 22] = [
    "plain\ttab\x08X\r\nwide 界界 e\u{301}",
    "a\x1b[5bz",
    "abcdef\x1b[3G\x1b[2@\x1b[6G\x1b[P\x1b[1G\x1b[X",
    "abc\x1b[1G\x1b[4hXY\x1b[4lZ",
    "1\r\n2\r\n3\r\n4\x1b[2;3r\x1b[3;1H\nnew\x1b[r",
    "1\r\n2\r\n3\x1b[H\x1bMtop",
    "1\r\n2\r\n3\x1b[2H\x1b[L+\x1b[4H\x1b[M",
    "1\r\n2\r\n3\x1b[T",
    "one\r\ntwo\r\nthree\x1b[2;2H\x1b[1J",
    "\x1b[?7l0123456789012345678901234\x1b[?7h",
    "01234567890123456789\tx",
    "0123456789012345678界",
    "\x1b[3;5r\x1b[?6h\x1b[Hin\x1b[?6l\x1b[r",
    "\x1b[3g\x1b[4G\x1bH\x1b[9G\x1bH\ra\tb\tc\x1b[Zd",
    "ab\x1b7\x1b[3;3Hc\x1b8d\x1b[s\x1b[4;4He\x1b[uf",
    "\x1b[2;2fa\x1b[Eb\x1b[2Fc\x1b[9`d\x1b[4de",
    "main\x1b[?1049h\x1b[Halternate\x1b[?1049l",
    "main\x1b[?47h\x1b[Halternate",
    "\x1bktitle\x1b\\a\x1b]0;title\x07b\x1b]8;;http://a\x1b\\c\x1b]8;;\x1b\\",
    "\x1b[?2026hsynchronized",
    "\x1b[1;38;5;200ma\x1b[22;48;2;1;2;3mb\x1b[0;38:5:9;4mc\x1b[24;7;9md\x1b[0;2;3;94me\x1b[m",
    "\x1b#8\x1b[2;2H\x1b[K\x1b[4;4H\x1b[1K",
];

/// tmux writes its screen out again with the plainest sequences, so a gap in the emulator makes the two differ.
#[test]
fn each_drawing_gives_the_picture_that_tmux_shows() {
    needs!("tmux");
    let desk = Desk::new();
    for (number, drawing) in DRAWINGS.iter().enumerate() {
        // Unless it is given a title, tmux shows the machine's name.
        desk.write("drawing", format!("\x1b]2;none\x07{drawing}"));
        let tmux = format!("LC_ALL=C.UTF-8 tmux -u -S $PWD/socket{number} -f /dev/null");
        // tmux has drawn it once it answers the question that follows.
        desk.script(
            "draw",
            &format!("stty raw -echo; cat drawing; printf '\\033[5n'; x=$(head -c 1); {tmux} wait -S drawn; sleep 9"),
        );
        let session = "new -d -x 20 -y 6 ./draw";
        let capture = format!("{tmux} display -p '#{{alternate_on}} #T' > state && {tmux} capture-pane -pe");
        let captured = desk.sh(&format!("{tmux} {session} && {tmux} wait drawn && {capture}; {tmux} kill-server"));
        let (captured, state) = (captured.ends(0).stdout, desk.read("state"));
        let (alternate, title) = state.trim_end().split_once(' ').unwrap();
        let screen = if alternate == "1" { "\x1b[?1049h" } else { "" };
        let rows = captured.trim_end_matches('\n').replace('\n', "\r\n");
        desk.write("captured", format!("{screen}\x1b]2;{title}\x07{rows}"));
        for (name, file) in [("old", "captured"), ("new", "drawing")] {
            // A capture has neither the cursor nor the style that was left on, so both end by setting them.
            desk.script(name, &format!("stty -opost <&1; cat {}; printf '\\033[m\\033[6H'", desk.path(file).display()));
        }
        desk.write("case.json", r#"{"steps": [{"terminal": {"rows": 6, "cols": 20}}]}"#);
        let ran = desk.run("try old new --case case.json");
        assert!(ran.status == 0 && captured.contains(char::is_alphanumeric), "{drawing:?}: {ran:?}");
    }
}
