//! Takes headers and the query away from a request.

use model::Request;

use crate::shrink::{Pass, Shrinker};

pub const PASSES: [Pass; 2] = [
    Pass("drop headers", |shrinker| shrinker.each_step(drop_headers)),
    Pass("drop query", |shrinker| shrinker.each_step(drop_query)),
];

fn attempt(shrinker: &mut Shrinker, step: usize, change: impl FnMut(&mut Request)) -> Option<()> {
    shrinker.attempt(|case| case.steps[step].request_mut().into_iter().for_each(change)).map(drop)
}

fn drop_headers(shrinker: &mut Shrinker, step: usize) -> Option<()> {
    let headers = shrinker.best().steps[step].request().map(|request| request.headers.clone()).unwrap_or_default();
    headers.keys().try_for_each(|name| attempt(shrinker, step, |request| drop(request.headers.remove(name))))
}

fn drop_query(shrinker: &mut Shrinker, step: usize) -> Option<()> {
    attempt(shrinker, step, |request| request.path.truncate(request.path.find('?').unwrap_or(usize::MAX)))
}
