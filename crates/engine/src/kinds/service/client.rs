//! Sends a case's requests, and writes each reply as text.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::LazyLock;
use std::time::Duration;

use bstr::ByteSlice;
use model::Request;
use regex::bytes::Regex;
use ureq::http::{self, HeaderMap, HeaderName, HeaderValue, Method};

use super::cookies::Jar;

/// They tell about the HTTP library or the moment, not about the service.
const INCIDENTAL_HEADERS: [&str; 8] =
    ["connection", "date", "etag", "keep-alive", "last-modified", "server", "transfer-encoding", "x-powered-by"];
/// For a body after HEAD, from a server that keeps the connection open.
const AFTER_HEAD: Duration = Duration::from_millis(50);

/// The values in a reply that a later request may refer to as `{{1}}`, `{{2}}` and so on.
fn generated_ids(reply: &[u8]) -> impl Iterator<Item = String> {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            r"(?m-u)^location: \S*/([\w.-]+)$",
            r#"|"(?:(?:\w+_)?(?:id|uuid|token|key|slug|code)|\w+(?:Id|Token))"\s*:\s*"?([\w.-]+)"#,
        ))
        .expect("a valid pattern")
    });
    ID.captures_iter(reply)
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_bytes().to_str_lossy().into_owned()))
}

pub struct Client {
    port: u16,
    limit: u64,
    ids: Vec<String>,
    jar: Jar,
}

type Message = http::Request<Vec<u8>>;

struct Received {
    status: u16,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Client {
    pub fn new(port: u16, limit: usize) -> Self {
        Client { port, limit: limit as u64, ids: Vec::new(), jar: Jar::default() }
    }

    fn with_ids(&self, text: &[u8]) -> Vec<u8> {
        (1..=9).fold(text.to_vec(), |text, number| {
            text.replace(format!("{{{{{number}}}}}"), self.ids.get(number - 1).map_or("0", String::as_str))
        })
    }

    pub fn prepare(&self, request: &Request) -> http::Result<Message> {
        let target = Request::sendable(&self.with_ids(request.path.as_bytes()).to_str_lossy());
        let address = format!("http://127.0.0.1:{}{target}", self.port);
        let mut message = http::Request::builder().method(request.method.as_str()).uri(address);
        for (name, value) in &request.headers {
            message = message.header(name, self.with_ids(value.as_bytes()));
        }
        if let Some(cookies) = self.jar.offer(&target) {
            message = message.header("cookie", cookies);
        }
        message.body(self.with_ids(&request.body))
    }

    /// Returns the status, and the headers and body as text.
    pub fn send(&mut self, message: Message) -> Option<(u16, Vec<u8>)> {
        let (is_head, target) = (message.method() == Method::HEAD, message.uri().path().to_owned());
        let Received { status, headers, body } = if is_head { self.head(&message) } else { self.exchange(message) }?;
        let counts =
            |name: &HeaderName| !INCIDENTAL_HEADERS.contains(&name.as_str()) && (is_head || name != "content-length");
        let mut lines = Vec::new();
        for (name, value) in headers.iter().filter(|(name, _)| counts(name)) {
            let value = value.as_bytes().to_str_lossy();
            let value = if name == "set-cookie" { self.jar.take(&value, &target).into() } else { value };
            lines.push(format!("{name}: {value}\n"));
        }
        lines.sort();
        let reply = [lines.concat().as_bytes(), b"\n", &body].concat();
        for id in generated_ids(&reply).take(20) {
            if !self.ids.contains(&id) {
                self.ids.push(id);
            }
        }
        Some((status, reply))
    }

    fn exchange(&self, message: Message) -> Option<Received> {
        let settings = ureq::Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .allow_non_standard_methods(true);
        let agent = settings.user_agent("equivfuzz").build().new_agent();
        let has_body = !message.body().is_empty() || matches!(message.method().as_str(), "POST" | "PUT" | "PATCH");
        let (head, rest) = if has_body { agent.run(message) } else { agent.run(message.map(drop)) }.ok()?.into_parts();
        let mut body = Vec::new();
        if rest.into_reader().take(self.limit).read_to_end(&mut body).is_err() {
            body.extend(b"(cut short)\n");
        }
        Some(Received { status: head.status.as_u16(), headers: head.headers, body })
    }

    /// A client library stops after the headers, and would miss a body that should not be there.
    fn head(&self, message: &Message) -> Option<Received> {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).ok()?;
        let (host, length) = (format!("127.0.0.1:{}", self.port), message.body().len().to_string());
        let usual = [("host", host.as_str()), ("user-agent", "equivfuzz"), ("accept", "*/*"), ("connection", "close")];
        let usual = usual.into_iter().chain((length != "0").then_some(("content-length", length.as_str())));
        let usual = usual.filter(|(name, _)| !message.headers().contains_key(*name));
        let own = message.headers().iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
        let mut sent = format!("HEAD {} HTTP/1.1\r\n", message.uri().path_and_query()?).into_bytes();
        for (name, value) in usual.map(|(name, value)| (name, value.as_bytes())).chain(own) {
            sent.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        stream.write_all(&[&sent, &b"\r\n"[..], message.body()].concat()).ok()?;
        let (mut reader, mut head) = (BufReader::new((&stream).take(self.limit)), Vec::new());
        while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") && reader.read_until(b'\n', &mut head).ok()? > 0 {}
        let mut slots = [httparse::EMPTY_HEADER; 128];
        let mut reply = httparse::Response::new(&mut slots);
        reply.parse(&head).ok()?;
        let header =
            |found: &httparse::Header| Some((found.name.parse().ok()?, HeaderValue::from_bytes(found.value).ok()?));
        let mut body = Vec::new();
        stream.set_read_timeout(Some(AFTER_HEAD)).ok()?;
        _ = reader.read_to_end(&mut body);
        Some(Received { status: reply.code?, headers: reply.headers.iter().filter_map(header).collect(), body })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_letter_of_a_valid_path_can_be_sent() {
        for letter in '!'..='~' {
            let request = Request::new("GET", &format!("/a{letter}b?c{letter}d"));
            assert!(Client::new(1, 1).prepare(&request).is_ok(), "{letter}");
        }
    }
}
