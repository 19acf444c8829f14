//! When a scheduled task runs, as a form asks for it.

use jiff::civil::Time;

use crate::domain::error::{Result, error, refuse};

/// Each choice's name and label, and the last three fields of its cron expression.
pub const DAYS: [(&str, &str, &str); 10] = [
    ("daily", "Every day", "* * *"),
    ("weekdays", "Monday to Friday", "* * 1-5"),
    ("mon", "Every Monday", "* * 1"),
    ("tue", "Every Tuesday", "* * 2"),
    ("wed", "Every Wednesday", "* * 3"),
    ("thu", "Every Thursday", "* * 4"),
    ("fri", "Every Friday", "* * 5"),
    ("sat", "Every Saturday", "* * 6"),
    ("sun", "Every Sunday", "* * 0"),
    ("monthly", "On the first of each month", "1 * *"),
];
pub const HOURLY: &str = "hourly";
pub const BY_CRON: &str = "cron";

pub fn cron(repeat: &str, time: &str) -> Result<String> {
    let time: Time = time.parse().map_err(|_| error!(InvalidArgument, "give a time of day, such as 08:00."))?;
    match DAYS.iter().find(|(name, ..)| *name == repeat) {
        Some((.., days)) => Ok(format!("{} {} {days}", time.minute(), time.hour())),
        None if repeat == HOURLY => Ok(format!("{} * * * *", time.minute())),
        None => refuse!(InvalidArgument, "choose from the list how often it runs."),
    }
}

/// A name for the schedule of the task with this title, which none of `taken` is.
pub fn name_for(title: &str, taken: &[&str]) -> String {
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let stem = format!("{:.32}", words.take(4).collect::<Vec<_>>().join("-").to_ascii_lowercase());
    let stem = if stem.is_empty() { "schedule" } else { stem.trim_end_matches('-') };
    let mut names = [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
    names.find(|name| !taken.contains(&name.as_str())).unwrap_or_default()
}
