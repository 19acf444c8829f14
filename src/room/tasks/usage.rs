//! What workers have spent, as far as their back ends state it, and how well agents' work has fared.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::Result,
        id::TaskId,
        is_default,
        jobs::run::Usage,
        record::event::Verb,
        tasks::Task,
        time::Time,
    },
    room::Room,
    store::Spent,
    system::clock,
};

#[derive(Clone, Default, Serialize)]
pub struct Tally {
    /// The agent's name, or the plan's title.
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_id: Option<TaskId>,
    /// In this machine's time zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<String>,
    pub jobs: u64,
    /// How many of the jobs had a back end that stated no tokens.
    #[serde(skip_serializing_if = "is_default")]
    pub uncounted_jobs: u64,
    #[serde(flatten)]
    pub usage: Usage,
}

impl Tally {
    /// One of its counts of tokens for people, as far as it is known.
    pub fn shown(&self, count: String) -> String {
        match self.uncounted_jobs {
            0 => count,
            _ if self.usage.has_tokens() => format!("over {count}"),
            _ => "unknown".into(),
        }
    }
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Share {
    pub passed: u32,
    pub of: u32,
}

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.of == 0 { f.write_str("-") } else { write!(f, "{} of {}", self.passed, self.of) }
    }
}

/// How many of an agent's tasks passed their first check, and their first review.
#[derive(Default, Serialize)]
pub struct FirstTries {
    pub name: String,
    pub checks: Share,
    pub reviews: Share,
}

fn first_tries(verdicts: Vec<(Verb, Task)>) -> Vec<FirstTries> {
    let mut by_agent = BTreeMap::<String, FirstTries>::new();
    let mut judged = BTreeSet::new();
    for (verb, task) in verdicts {
        let is_check = matches!(verb, Verb::CheckPassed | Verb::CheckFailed);
        let has_passed = matches!(verb, Verb::CheckPassed | Verb::ReviewPassed);
        // The first verdict may lie before the period.
        let failures = if is_check { task.failed_checks } else { task.failed_reviews };
        let is_first = judged.insert((task.id, is_check)) && failures == u32::from(!has_passed);
        if let (true, Some(name)) = (is_first, task.claimed_by.or(task.handed_back_by)) {
            let tries = by_agent.entry(name.clone()).or_insert(FirstTries { name, ..FirstTries::default() });
            let share = if is_check { &mut tries.checks } else { &mut tries.reviews };
            share.of += 1;
            share.passed += u32::from(has_passed);
        }
    }
    by_agent.into_values().collect()
}

#[derive(Serialize)]
pub struct Spending {
    pub since: Time,
    pub total: Tally,
    pub by_agent: Vec<Tally>,
    pub by_plan: Vec<Tally>,
    /// The usage by day, and by agent within each.
    pub by_day: Vec<Tally>,
    /// Chats are counted here too.
    pub first_tries: Vec<FirstTries>,
}

/// Sums the runs under the blank tally that `group` gives for each.
fn tallies(runs: &[Spent], group: impl Fn(&Spent) -> Option<Tally>) -> Vec<Tally> {
    let mut tallies = BTreeMap::new();
    for run in runs {
        let Some(blank) = group(run) else { continue };
        let tally = tallies.entry((blank.day.clone(), blank.name.clone(), blank.plan_id.clone())).or_insert(blank);
        tally.jobs += 1;
        tally.uncounted_jobs += u64::from(!run.usage().has_tokens());
        tally.usage += run.usage();
    }
    tallies.into_values().collect()
}

impl Room {
    pub async fn spending(&self, caller: &Caller, since: Time) -> Result<Spending> {
        self.authorize(caller, Action::Administer).await?;
        let runs = self.store.spent_since(since).await?;
        let of_agent = |run: &Spent| Tally { name: run.agent.clone(), ..Tally::default() };
        let day = |run: &Spent| Some(clock::local(run.created_at).date().to_string());
        let mut by_plan = tallies(&runs, |run| Some(Tally { plan_id: Some(run.plan_id.clone()?), ..Tally::default() }));
        for tally in &mut by_plan {
            for plan in self.store.task_records(caller, tally.plan_id.as_slice(), 0).await? {
                tally.name = plan.title;
            }
        }
        let total = tallies(&runs, |_| Some(Tally::default())).pop().unwrap_or_default();
        Ok(Spending {
            since,
            total: Tally { name: "all".into(), ..total },
            by_agent: tallies(&runs, |run| Some(of_agent(run))),
            by_plan,
            first_tries: first_tries(self.store.verdicts_after(self.store.last_seq_before(since).await?).await?),
            by_day: tallies(&runs, |run| Some(Tally { day: day(run), ..of_agent(run) })),
        })
    }
}
