//! Reading the steps of a plan, as far as that needs no database.

use serde::{Deserialize, Serialize};

use super::Submission;
use crate::domain::{
    error::{Error, Result, error, refuse},
    id::TaskId,
    spelling,
    tasks::{
        Mode, Priority, Task,
        flow::Wording,
        plan::{self, MOST_STEPS},
    },
    text::{self, Screen},
};

const LONGEST_KEY: usize = 64;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct NewStep {
    key: String,
    title: String,
    instructions: String,
    assigned_to: String,
    depends_on: Vec<String>,
    review_by: Option<String>,
    priority: Priority,
    mode: Mode,
    requires_completion_approval: bool,
}

/// A step whose texts have been admitted.
pub(super) struct Step {
    pub key: String,
    pub wording: Wording,
    /// With only the dependencies outside the plan.
    pub submission: Submission,
    /// The positions of other steps.
    pub waits_for: Vec<usize>,
}

pub(super) fn in_step(key: &str) -> impl Fn(Error) -> Error {
    move |refusal| Error { message: format!("step {key}: {} Nothing was created.", refusal.message), ..refusal }
}

/// `earlier` are the steps of the plan that these are to join.
pub(super) fn read_steps(given: &[NewStep], earlier: &[Task], screen: &Screen) -> Result<Vec<Step>> {
    match given.len() {
        0 => refuse!(InvalidArgument, "`steps` is empty. A plan needs at least one."),
        1..=MOST_STEPS => {}
        count => refuse!(TooLarge, "`steps` has {count} steps and the limit is {MOST_STEPS}. Split the plan."),
    }
    let mut keys: Vec<String> = Vec::new();
    for (at, step) in given.iter().enumerate() {
        let key =
            screen.required("key", &text::one_line(&step.key), LONGEST_KEY).map_err(in_step(&(at + 1).to_string()))?;
        if keys.contains(&key) {
            return Err(in_step(&key)(error!(InvalidArgument, "two steps have this `key`. Give each its own.")));
        }
        if earlier.iter().any(|step| step.key.as_ref() == Some(&key)) {
            return Err(in_step(&key)(error!(InvalidArgument, "the plan has a step with this `key`. Choose another.")));
        }
        keys.push(key);
    }
    given
        .iter()
        .zip(&keys)
        .map(|(step, key)| read_step(step, key, &keys, earlier, screen).map_err(in_step(key)))
        .collect()
}

fn read_step(step: &NewStep, key: &str, keys: &[String], earlier: &[Task], screen: &Screen) -> Result<Step> {
    let mut submission = Submission {
        title: step.title.clone(),
        instructions: step.instructions.clone(),
        assigned_to: step.assigned_to.clone(),
        review_by: step.review_by.clone(),
        priority: step.priority,
        mode: step.mode,
        requires_completion_approval: Some(step.requires_completion_approval),
        ..Submission::default()
    };
    let mut waits_for = Vec::new();
    for named in &step.depends_on {
        let known = || keys.iter().chain(earlier.iter().filter_map(|step| step.key.as_ref())).map(String::as_str);
        let name = match spelling::choose("key in `depends_on`", named, known()) {
            _ if known().any(|key| key == named) => named,
            Err(_) if TaskId::prefix(named).is_ok() => named,
            spelled => spelled?,
        };
        match keys.iter().position(|key| key == name) {
            Some(other) if waits_for.contains(&other) => {}
            Some(other) => waits_for.push(other),
            None => submission.depends_on.push(id_for(name, earlier)),
        }
    }
    Ok(Step { key: key.into(), wording: submission.wording(screen)?, submission, waits_for })
}

pub(super) fn order_of(steps: &[Step]) -> Result<Vec<usize>> {
    plan::order(&steps.iter().map(|step| step.waits_for.clone()).collect::<Vec<_>>()).map_err(|ring| {
        let keys: Vec<&str> = ring.iter().chain(ring.first()).map(|at| &*steps[*at].key).collect();
        in_step(keys[0])(error!(
            InvalidArgument,
            "`depends_on` makes a cycle: {}. Remove one link.",
            keys.join(" waits for ")
        ))
    })
}

/// The id of the step among these that has this key, or else the name as it is.
pub(super) fn id_for(named: &str, steps: &[Task]) -> String {
    steps.iter().find(|step| step.key.as_deref() == Some(named)).map_or(named, |step| &step.id).into()
}
