//! Counting requests by name.

use std::time::{Duration, Instant};

use governor::{Quota, RateLimiter, clock::Clock, middleware::NoOpMiddleware, state::keyed::HashMapStateStore};

use crate::system::timer;

pub struct Throttle(RateLimiter<String, HashMapStateStore<String>, Timer, NoOpMiddleware<Instant>>);

#[derive(Clone)]
struct Timer;

impl Clock for Timer {
    type Instant = Instant;

    fn now(&self) -> Instant {
        timer::now()
    }
}

impl Throttle {
    pub fn new(quota: Quota) -> Self {
        Self(RateLimiter::hashmap_with_clock(quota, Timer))
    }

    /// Counts one request, or says how long it must wait.
    pub fn admit(&self, name: &str) -> Result<(), Duration> {
        self.0.check_key(&name.to_owned()).map_err(|not_yet| not_yet.wait_time_from(timer::now()))
    }
}
