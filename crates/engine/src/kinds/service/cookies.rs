//! Keeps a case's cookies as a browser would, for one host.

use std::collections::BTreeMap;

use cookie::Cookie;
use cookie::time::OffsetDateTime;
use model::text::pattern;

const A_YEAR_AND_MORE: i64 = 400 * 24 * 60;

/// Values by name and path. A case is too short for one to run out.
#[derive(Default)]
pub struct Jar(BTreeMap<(String, String), String>);

fn without_query(target: &str) -> &str {
    target.split(['?', '#']).next().unwrap_or_default()
}

impl Jar {
    /// Takes the `Set-Cookie` of the reply to `target`. Returns it with its date told from now, so that it holds on any day.
    pub fn take(&mut self, header: &str, target: &str) -> String {
        let Ok(cookie) = Cookie::parse(header) else { return header.to_owned() };
        let left = cookie.expires_datetime().map(|end| (end - OffsetDateTime::now_utc()).whole_seconds());
        let folder = without_query(target).rsplit_once('/').map(|(folder, _)| folder).filter(|path| !path.is_empty());
        let path = cookie.path().filter(|path| path.starts_with('/')).or(folder).unwrap_or("/");
        let key = (cookie.name().to_owned(), path.to_owned());
        if cookie.max_age().map(|age| age.whole_seconds()).or(left).is_some_and(|seconds| seconds <= 0) {
            self.0.remove(&key);
        } else {
            self.0.insert(key, cookie.value().to_owned());
        }
        let when = match left.map(|seconds| (seconds, (seconds + 30) / 60)) {
            None => return header.to_owned(),
            Some((..=0, _)) => "past".to_owned(),
            Some((_, A_YEAR_AND_MORE..)) => "in over 400 days".to_owned(),
            Some((_, minutes)) => format!("in {minutes} min"),
        };
        pattern!(r"(?i)(;\s*expires\s*=)[^;]*").replace_all(header, format!("${{1}}{when}")).into_owned()
    }

    /// The `Cookie` header for a request, with the longest paths first.
    pub fn offer(&self, target: &str) -> Option<String> {
        let covers = |path: &str| {
            let rest = without_query(target).strip_prefix(path);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || path.ends_with('/'))
        };
        let mut fitting: Vec<_> = self.0.iter().filter(|((_, path), _)| covers(path)).collect();
        fitting.sort_by_key(|((_, path), _)| std::cmp::Reverse(path.len()));
        let pairs: Vec<String> = fitting.into_iter().map(|((name, _), value)| format!("{name}={value}")).collect();
        (!pairs.is_empty()).then(|| pairs.join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_goes_only_to_its_path_and_only_until_it_is_ended() {
        let mut jar = Jar::default();
        jar.take("a=1; Path=/", "/login");
        jar.take("b=2", "/shop/cart?to=/x");
        assert_eq!(jar.offer("/shop/pay").as_deref(), Some("b=2; a=1"));
        assert_eq!(jar.offer("/shopping").as_deref(), Some("a=1"));
        jar.take("b=; Max-Age=0; Path=/shop", "/");
        assert_eq!(jar.take("a=; expires=Thu, 01 Jan 1970 00:00:00 GMT; Path=/", "/"), "a=; expires=past; Path=/");
        assert_eq!(jar.offer("/shop"), None);
    }

    #[test]
    fn an_end_is_told_from_now() {
        let end = OffsetDateTime::now_utc() + cookie::time::Duration::hours(2);
        let header = Cookie::build(("a", "1")).expires(end).to_string();
        assert_eq!(Jar::default().take(&header, "/"), "a=1; Expires=in 120 min");
    }
}
