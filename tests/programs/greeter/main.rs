#[inline(never)]
fn unused() {
    println!("never"); // unused
}
fn main() {
    let args: Vec<String> = std::env::args_os().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let name = args.get(1).cloned().unwrap_or_default();
    if name.starts_with('-') {
        return println!("Usage: old NAME");
    }
    if args.len() > 99999 {
        unused();
    }
    if name == "xyzzy plugh" {
        return println!("magic"); // word
    }
    let is_chosen = name.parse::<u32>().unwrap_or(0) == 731942; // number
    if is_chosen {
        return println!("77");
    }
    // It unwinds through code with probes.
    let thrown = std::thread::spawn(move || {
        println!("hello {name}"); // greeting
        std::panic::resume_unwind(Box::new(name))
    });
    assert!(thrown.join().is_err());
}
