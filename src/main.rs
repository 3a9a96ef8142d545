fn main() -> std::process::ExitCode {
    equivfuzz::main()
}
