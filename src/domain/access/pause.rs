//! An identity that claims nothing for now. Quota, a budget and the owner's wish all lead to this one state.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::domain::{time::Time, words};

const FIRST_BACKOFF: Duration = Duration::from_mins(15);
const LONGEST_BACKOFF: Duration = Duration::from_hours(4);
/// A reset that is always just about to come must not have a task claimed and handed back without end.
const SHORTEST_PAUSE: Duration = Duration::from_mins(1);
const LONGEST_PAUSE: Duration = Duration::from_hours(32 * 24);

words! {
    pub enum Cause {
        Quota,
        Budget,
        Owner,
    }
}

/// Part of the stored format. It is kept after its end, so that the next backoff can be longer.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub cause: Cause,
    /// A pause with no end lasts until the owner resumes.
    pub until: Option<Time>,
    /// Jobs in a row that ran out of quota.
    pub strikes: u32,
}

impl Pause {
    pub fn new(cause: Cause, until: Option<Time>) -> Self {
        Self { cause, until, strikes: 0 }
    }

    /// `reset` is how long the back end said to wait.
    pub fn for_quota(earlier: Option<Self>, reset: Option<Duration>, now: Time) -> Self {
        let strikes = earlier.map_or(0, |earlier| earlier.strikes);
        let doubled = |first: Duration| (first * 2_u32.pow(strikes.min(10))).min(LONGEST_BACKOFF);
        let wait = match reset {
            Some(reset) => reset.clamp(doubled(SHORTEST_PAUSE), LONGEST_PAUSE),
            None => doubled(FIRST_BACKOFF),
        };
        Self { cause: Cause::Quota, until: Some(now.plus(wait)), strikes: strikes.saturating_add(1) }
    }

    pub fn holds_at(&self, now: Time) -> bool {
        self.until.is_none_or(|until| now < until)
    }

    pub fn outlasts(&self, other: &Self) -> bool {
        self.until.is_none() || other.until.is_some_and(|end| self.until >= Some(end))
    }
}

/// A pause reads like `paused, out of quota, until 2026-01-01T06:00:00.000Z`.
impl std::fmt::Display for Pause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self.cause {
            Cause::Quota => "paused, out of quota,",
            Cause::Budget => "paused, over its daily budget,",
            Cause::Owner => "paused by the owner",
        })?;
        match self.until {
            Some(until) => write!(f, " until {until}"),
            None => f.write_str(" until resumed"),
        }
    }
}
