//! Whether a job tries again after its back end has failed.

use std::time::Duration;

use crate::{
    domain::{jobs::run::ErrorType, tasks::Mode},
    worker::backends::Fault,
};

const MOST_REPEATS: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// A back end that asks for more would hold up the whole queue.
const LONGEST_PAUSE: Duration = Duration::from_mins(2);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Retry {
    /// The same request.
    Repeat,
    /// The same request in a fresh thread, which is told the old one.
    Retell,
    /// Only what remains, in a fresh thread.
    Continue,
}

/// What one job has tried so far.
#[derive(Default)]
pub struct Retries {
    repeats: u32,
    has_retold: bool,
    has_continued: bool,
}

impl Retries {
    /// How to try again, and after what pause. `is_untouched` says that the failed attempt changed no file.
    pub fn after(&mut self, fault: &Fault, mode: Mode, is_untouched: bool) -> Option<(Retry, Duration)> {
        if fault.kind == ErrorType::ThreadLost && is_untouched && !self.has_retold {
            self.has_retold = true;
            return Some((Retry::Retell, Duration::ZERO));
        }
        if !fault.may_retry(mode) || self.has_continued || fault.retry_after > Some(LONGEST_PAUSE) {
            return None;
        }
        let retry = if is_untouched && self.repeats < MOST_REPEATS {
            self.repeats += 1;
            Retry::Repeat
        } else if !is_untouched && mode == Mode::Write {
            self.has_continued = true;
            Retry::Continue
        } else {
            return None;
        };
        // The last try is the one that must find a limit per minute lifted.
        let is_last = self.has_continued || self.repeats == MOST_REPEATS;
        let pause =
            if is_last && fault.is_limit_per_minute() { Duration::from_mins(1) } else { FIRST_PAUSE * self.repeats };
        Some((retry, fault.retry_after.unwrap_or(pause)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_try_waits_out_a_limit_per_minute() {
        let fault = Fault::from_error(Some(429), "This would exceed your rate limit of 30,000 tokens per minute.");
        let pauses = |is_untouched| {
            let mut retries = Retries::default();
            let pauses = std::iter::from_fn(|| retries.after(&fault, Mode::Write, is_untouched));
            pauses.map(|(_, pause)| pause.as_secs()).collect::<Vec<_>>()
        };
        assert_eq!((pauses(true), pauses(false)), (vec![1, 60], vec![60]));
    }
}
