//! How agents say that a turn has failed: as an error, or in the `_meta` of a turn that seems to have ended well.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    domain::jobs::run::ErrorType,
    worker::backends::{Fault, diagnosis},
};

const AUTH_REQUIRED: i64 = -32000;
/// A limit that lifts later than this is worth a handover.
const SHORT_LIMIT: Duration = Duration::from_mins(2);

/// `said` is the last text before the error, which may hold the time of a reset.
pub fn of_error(error: &Value, said: &str) -> Fault {
    let data = &error["data"];
    let code = error["code"].as_i64().unwrap_or_default();
    let mut words = error["message"].as_str().unwrap_or_default().to_owned();
    if !data.is_null() {
        words += &format!(" {data}");
    }
    if code == AUTH_REQUIRED {
        return Fault::new(ErrorType::NotSignedIn, words);
    }
    let is_limit = code == 429 || data["errorKind"] == "rate_limit";
    let status = if is_limit { Some(429) } else { u16::try_from(code).ok().filter(|code| (400..600).contains(code)) };
    let mut fault = Fault::from_error(status, &words);
    fault.retry_after = fault.retry_after.or(Fault::from_error(None, said).retry_after);
    // The agent has retried by itself, so a limit that says nothing of its length is taken to be a long one.
    let is_short = fault.retry_after.map_or(diagnosis::is_passing_limit(&words), |wait| wait <= SHORT_LIMIT);
    if is_limit && !is_short {
        fault.kind = ErrorType::Quota;
    }
    fault
}

/// The failure that `_meta` reports, under whichever vendor's name. A warning, or what will be retried, is none.
pub fn in_meta(meta: &Value) -> Option<Fault> {
    meta.as_object()?.iter().find_map(|(name, value)| {
        let names_a_failure = ["error", "failure"].iter().any(|word| name.to_lowercase().ends_with(word));
        match value {
            Value::String(words) if names_a_failure && !words.is_empty() => Some(Fault::from_error(None, words)),
            Value::Object(_) if names_a_failure => of_report(value),
            _ => in_meta(value),
        }
    })
}

fn of_report(report: &Value) -> Option<Fault> {
    if report["severity"].as_str().is_some_and(|severity| severity != "error") || report["willRetry"] == true {
        return None;
    }
    let words: Vec<&str> = ["title", "message", "details"].iter().filter_map(|field| report[field].as_str()).collect();
    let words = if words.is_empty() { report.to_string() } else { words.join(" ") };
    let mut fault = Fault::from_error(None, &words);
    let offers = |action: &str| report["actions"].as_array().is_some_and(|actions| actions.contains(&json!(action)));
    fault.kind = match (report["category"].as_str(), fault.kind) {
        (Some("access"), _) => ErrorType::NotSignedIn,
        (Some("limit"), ErrorType::BackendError) if offers("new_session") => ErrorType::AnswerCutShort,
        (Some("limit"), kind) if offers("new_session") => kind,
        (Some("limit"), _) if offers("retry") && fault.retry_after <= Some(SHORT_LIMIT) => {
            diagnosis::classify(Some(429), &words)
        }
        (Some("limit"), _) => ErrorType::Quota,
        (Some("connection"), ErrorType::BackendError) => ErrorType::Unreachable,
        // Its other fields may hold a code.
        (_, ErrorType::BackendError) => diagnosis::classify(None, &report.to_string()),
        (_, kind) => kind,
    };
    Some(fault)
}
