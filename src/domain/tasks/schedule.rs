//! A task that recurs. Each tick makes an ordinary task.

use std::str::FromStr;

use croner::Cron;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{Mode, Priority};
use crate::domain::{
    error::{Result, error, refuse},
    id::{TaskId, TopicId},
    time::Time,
};

/// What each field of a cron expression counts, and how many of those it has.
const FIELDS: [(&str, u64); 5] = [("minutes", 60), ("hours", 24), ("days", 31), ("months", 12), ("days", 7)];

/// Part of the stored format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rhythm {
    pub cron: String,
    /// `None` follows the machine, when its zone has no name.
    pub timezone: Option<String>,
}

/// What each tick asks for. Part of the stored format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Routine {
    pub title: String,
    pub instructions: String,
    pub assigned_to: String,
    pub review_by: Option<String>,
    pub requires_completion_approval: bool,
    pub priority: Priority,
    pub mode: Mode,
    pub depends_on: Vec<TaskId>,
    pub topic_id: Option<TopicId>,
    pub continues: Option<TaskId>,
    pub project: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Schedule {
    pub name: String,
    pub rhythm: Rhythm,
    pub routine: Routine,
    pub next_at: Time,
    pub last_task: Option<TaskId>,
}

impl Rhythm {
    pub fn new(cron: &str, timezone: Option<String>) -> Result<Self> {
        let cron = cron.split_whitespace().collect::<Vec<_>>();
        if !matches!(cron[..], [_, _, _, _, _] | [_]) {
            refuse!(
                InvalidArgument,
                "a cron expression has five fields: minute, hour, day, month and weekday, as in '0 8 * * 1-5'."
            );
        }
        for (field, (unit, count)) in cron.iter().zip(FIELDS) {
            let mut steps = field.split(',').filter_map(|part| part.split_once('/')?.1.parse::<u64>().ok());
            if let Some(step) = steps.find(|step| *step > count) {
                refuse!(
                    InvalidArgument,
                    "the cron field '{field}' does not mean every {step} {unit}: cron starts counting anew after {count}. Name \
                     the times instead, as in '0 */3 * * *', or add several schedules."
                );
            }
        }
        let timezone = timezone.or_else(|| TimeZone::system().iana_name().map(Into::into));
        Ok(Self { cron: cron.join(" "), timezone })
    }

    pub fn zone(&self) -> Result<TimeZone> {
        let Some(name) = &self.timezone else { return Ok(TimeZone::system()) };
        TimeZone::get(name)
            .map_err(|_| error!(InvalidArgument, "{name} is not a time zone. Give one such as Europe/Berlin."))
    }

    /// Describes the schedule in a sentence.
    pub fn describe(&self) -> String {
        let words = Cron::from_str(&self.cron).map_or_else(|_| self.cron.clone(), |cron| cron.describe());
        match self.cron.strip_suffix(" * * *") {
            Some(time) if !time.contains('*') => format!("{}, every day.", words.trim_end_matches('.')),
            _ => words,
        }
    }

    /// The first tick after `moment`. One that daylight saving skips comes right after the gap, and none comes twice.
    pub fn next_after(&self, moment: Time) -> Result<Time> {
        let zone = self.zone()?;
        let invalid = |_| {
            error!(
                InvalidArgument,
                "the cron expression '{}' is not valid. Its fields are minute (0-59), hour (0-23), day (1-31), month \
                 (1-12) and weekday (0-7).",
                self.cron
            )
        };
        let never = |_| error!(InvalidArgument, "the cron expression '{}' names no date that exists.", self.cron);
        let second = jiff::Timestamp::from_second(moment.timestamp().as_second()).unwrap_or(moment.timestamp());
        let cron = Cron::from_str(&self.cron).map_err(invalid)?;
        let next = cron.find_next_occurrence(&second.to_zoned_datetime(zone), false).map_err(never)?;
        Ok(Time::new(next.timestamp()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_daily_tick_comes_once_a_day_across_daylight_saving() {
        let rhythm = Rhythm::new("30 2 * * *", Some("Europe/Berlin".into())).unwrap();
        for (after, next) in [
            ("2027-03-27T01:30:00.004Z", "2027-03-28T01:00:00.000Z"),
            ("2027-03-28T01:00:00.004Z", "2027-03-29T00:30:00.000Z"),
            ("2027-10-30T00:30:00.004Z", "2027-10-31T00:30:00.000Z"),
            ("2027-10-31T00:30:00.004Z", "2027-11-01T01:30:00.000Z"),
            ("2027-10-31T01:10:00.000Z", "2027-11-01T01:30:00.000Z"),
        ] {
            assert_eq!(rhythm.next_after(after.parse().unwrap()).unwrap().to_string(), next, "after {after}");
        }
    }
}
