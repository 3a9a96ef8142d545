//! Writes a step on a terminal as shell commands that play it in tmux and print its last screen.

use model::shell::{self, printf, quote};
use model::{Event, Step, Terminal};

/// The server is the reproducer's own, and reads none of the user's settings.
const TMUX: &str = r#"t() { LC_ALL=C.UTF-8 tmux -u -S "$d/tmux" -f /dev/null "$@"; }"#;
const STATE: &str = "[cursor at #{e|+:#{cursor_y},1},#{e|+:#{cursor_x},1}#{?cursor_flag,, hidden}\
    #{?alternate_on,; alternate screen,}#{?mouse_any_flag,; mouse,}; title #{pane_title}]";

/// Nothing for what tmux cannot send as a terminal would.
fn command(event: &Event) -> Option<String> {
    let Some(keys) = event.keys() else {
        let Event::Resize { rows, cols } = event else { return None };
        return Some(format!("t resize-window -x {cols} -y {rows}"));
    };
    Some(match (learn::key_name(keys).as_str(), learn::pasted(keys)) {
        (_, Some(text)) => format!("{} | t load-buffer -; t paste-buffer -pr", printf(text)),
        _ if keys.starts_with(b"\x1b[<") => return None,
        (name @ ("Up" | "Down" | "Left" | "Right" | "Enter" | "Tab" | "Space"), _) => format!("t send {name}"),
        (name, _) if keys.len() == 1 && keys[0].is_ascii_alphanumeric() => format!("t send {name}"),
        _ => format!("t send -H{}", String::from_iter(keys.iter().map(|byte| format!(" {byte:02x}")))),
    })
}

pub fn can_play(terminal: &Terminal) -> bool {
    terminal.events.iter().all(|event| command(event).is_some())
}

/// `$d` is the run's folder and `$p` the program. `environment` and `program` are as for [`shell::pipeline`].
pub fn play(step: &Step, terminal: &Terminal, environment: &str, program: &str) -> String {
    let variables = String::from_iter(Terminal::ENVIRONMENT.iter().map(|(name, value)| format!(" {name}={value}")));
    let line = shell::pipeline(step, Some(&format!("{environment}{variables}")), program);
    let script = format!(r#"trap : INT QUIT; {line}; echo "[exit $?]" > "$d/exit"; sleep 60"#);
    let Terminal { rows, cols, events } = terminal;
    let start = format!(
        r#"export d p; {TMUX}; t new -d -x {cols} -y {rows} sh -c {} \; select-pane -T ''; sleep 1"#,
        quote(script)
    );
    let keys = String::from_iter(events.iter().filter_map(command).map(|command| format!("; {command}; sleep 0.2")));
    let end = r#"cat "$d/exit" 2> /dev/null; t kill-server; sleep 0.2; rm -f "$d/exit""#;
    format!("{start}{keys}; t capture-pane -pe; t display -p '{STATE}'; {end}")
}
