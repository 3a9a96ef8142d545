//! The HTTP server that answers a client program from a script, and notes what it was sent.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::time::Duration;

use exec::Failure;
use exec::RunMode;
use exec::harness::RunContext;
use model::Reply;
use nix::sys::socket::{Shutdown, shutdown};

/// They tell about the HTTP library, not about what the program asked for.
const INCIDENTAL_HEADERS: [&str; 3] = ["connection", "content-length", "transfer-encoding"];
/// A client that stalls this long in a request is not speaking HTTP.
const PATIENCE: Duration = Duration::from_millis(150);
/// A loopback is so quick that the times and speeds which a client prints would pass for constants.
const SHAKEN_DELAY: Duration = Duration::from_millis(15);
const MAX_REQUESTS: usize = 60;
const MAX_REQUEST_BYTES: u64 = 1 << 20;

/// Returns what `client` returns, and the requests that came meanwhile.
pub fn serve_during<T>(
    context: &RunContext,
    replies: &[Reply],
    client: impl FnOnce() -> T,
) -> Result<(T, Vec<u8>), Failure> {
    let Some(last) = replies.last() else { return Ok((client(), Vec::new())) };
    let delay = if context.order.mode == RunMode::Shaken { SHAKEN_DELAY } else { Duration::ZERO };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, context.port))?;
    std::thread::scope(|scope| {
        let server = scope.spawn(|| {
            let mut log = Vec::new();
            let script = replies.iter().chain(std::iter::repeat(last)).take(MAX_REQUESTS);
            for (reply, connection) in script.zip(listener.incoming().map_while(Result::ok)) {
                std::thread::sleep(delay);
                if answer(&connection, reply, &mut log).is_err() {
                    log.extend(b"(not a whole HTTP request)\n");
                }
            }
            _ = shutdown(listener.as_raw_fd(), Shutdown::Both);
            log
        });
        let result = client();
        // Wakes the server from `accept`.
        _ = shutdown(listener.as_raw_fd(), Shutdown::Both);
        Ok((result, server.join().unwrap_or_default()))
    })
}

fn answer(mut connection: &TcpStream, reply: &Reply, log: &mut Vec<u8>) -> io::Result<()> {
    connection.set_read_timeout(Some(PATIENCE))?;
    connection.set_write_timeout(Some(PATIENCE))?;
    let mut reader = BufReader::new(connection.take(MAX_REQUEST_BYTES));
    if !reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut head = Vec::new();
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") && reader.read_until(b'\n', &mut head)? > 0 {}
    let mut slots = [httparse::EMPTY_HEADER; 100];
    let mut request = httparse::Request::new(&mut slots);
    request.parse(&head).map_err(io::Error::other)?;
    let lowered = |header: &httparse::Header| {
        (header.name.to_ascii_lowercase(), String::from_utf8_lossy(header.value).into_owned())
    };
    let mut headers: Vec<_> = request.headers.iter().map(lowered).collect();
    headers.sort();
    let header = |wanted: &str| headers.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str());
    writeln!(log, "{} {}", request.method.unwrap_or_default(), request.path.unwrap_or_default())?;
    for (name, value) in headers.iter().filter(|(name, _)| !INCIDENTAL_HEADERS.contains(&name.as_str())) {
        writeln!(log, "{name}: {value}")?;
    }
    log.push(b'\n');
    if header("expect").is_some() {
        connection.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
    }
    if header("transfer-encoding").is_some() {
        read_chunks(&mut reader, log)?;
    } else {
        reader.take(header("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)).read_to_end(log)?;
    }
    log.push(b'\n');
    let reason = ureq::http::StatusCode::from_u16(reply.status).ok().and_then(|status| status.canonical_reason());
    let mut message = format!(
        "HTTP/1.1 {} {}\r\nConnection: close\r\nContent-Length: {}\r\n",
        reply.status,
        reason.unwrap_or("Status"),
        reply.body.len()
    );
    message.extend(reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    let body = if request.method == Some("HEAD") { &[][..] } else { &reply.body };
    // A client may hang up without reading.
    _ = connection.write_all(&[message.as_bytes(), b"\r\n", body].concat());
    Ok(())
}

fn read_chunks(reader: &mut impl BufRead, body: &mut Vec<u8>) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line)?;
        let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&line) else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        reader.by_ref().take(size).read_to_end(body)?;
        reader.read_until(b'\n', &mut line)?;
        if size == 0 {
            return Ok(());
        }
    }
}
